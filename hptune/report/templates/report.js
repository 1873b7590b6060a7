// Puts the report together, and keeps it current while `hptune report --live` writes its feed.

const LATE = 15; // seconds after which an update is overdue
const parts = {};

function arrange() {
  applyFilters();
  arrangeCharts();
  arrangeParameters();
}

/** After the user has changed a filter or a choice. */
function refresh() {
  arrange();
  table.draw();
  for (const plot of plots) plot.draw();
}

function show(data) {
  load(data);
  for (const [id, html] of Object.entries(run.parts)) if (parts[id] !== html) $(`#${id}`).innerHTML = parts[id] = html;
  arrange();
  loadTable();
  showCauses();
  showDetails();
  for (const plot of plots) plot.draw();
}

function showState() {
  const time = new Date(1000 * run.current).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  const overdue = Date.now() - heard > 1000 * (2 * run.pause + LATE);
  const [kind, word, remark] =
    run.state === "ended"
      ? ["ok", "ended", ""]
      : run.state === "died"
        ? ["failed", "died", "The run did not close its log. Run it again to resume."]
        : !run.feed
          ? ["stopped", "snapshot", "The run was going on. hptune report --live keeps this page current."]
          : overdue
            ? ["breaks-require", "not updating", "hptune report --live has stopped, or cannot be reached."]
            : ["running", "live", ""];
  fill(Object.assign($("#state b"), { className: `pill ${kind}` }), word);
  fill($("#state span"), `Current as of ${time}. ${remark}`);
}

/** A page from file:// cannot fetch a file, but it can load a script. */
function poll(feed) {
  const script = element("script", { src: `./${feed}?${Date.now()}` });
  script.onload = script.onerror = () => {
    script.remove();
    showState();
    setTimeout(poll, run.feed ? 1000 * Math.max(1, run.pause / 4) : 10_000, feed); // the run may be resumed
  };
  document.head.append(script);
}

window.hptuneUpdate = (data) => {
  if (data.current === run.current && data.feed === run.feed) return;
  heard = Date.now(); // the two machines' clocks may differ
  if (!$(":active")) show(data); // or else a click or a drag would be lost
};

let heard = Date.now();
show(JSON.parse($("#data").textContent));
showState();
if (run.feed) poll(run.feed);
