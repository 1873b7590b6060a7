// One trial in full, in a dialog.

let opened; // its number
const openedTrial = () => run.numbered.get(opened);
const curvePlot = new Plot($("#curve"), () => curveScene([openedTrial()].filter((trial) => trial?.curve)));

function openTrial(trial) {
  opened = trial.number;
  $("#copied").value = "";
  $("#details").showModal();
  showDetails();
  $("#details").scrollTop = 0;
  scrollOutput();
}

const parametersOf = (trial) => run.parameters.filter((column) => column.of(trial) !== null);
const commandOf = (trial) =>
  trial.command && !trial.command.includes("<args.") ? trial.command : `${run.rerun} ${trial.number}`;

/** A name is quoted unless every YAML reader takes it for text. */
function yamlOf(trial) {
  const key = (name) =>
    /^[A-Za-z_][\w./-]*$/.test(name) && !/^(y|n|yes|no|on|off|true|false|null)$/i.test(name)
      ? name
      : JSON.stringify(name);
  return parametersOf(trial)
    .map((column) => `${key(column.name)}: ${trial.cells[column.index]}\n`)
    .join("");
}

function showDetails() {
  const trial = openedTrial();
  if (!trial || !$("#details").open) return;
  const list = (title, columns, text) => {
    const entries = columns.flatMap((column) => [
      element("dt", {}, breakable(column.name)),
      element("dd", {}, text(column)),
    ]);
    return element("div", {}, element("h3", {}, title), element("dl", {}, entries));
  };
  const block = (title, text) => (text ? [element("h3", {}, title), element("pre", { tabIndex: 0 }, text)] : []);
  const figures = run.columns.filter(
    (column) =>
      column.of(trial) !== null &&
      !["parameter", "trial", "status", "cause", "started", "ended", "spent"].includes(column.role),
  );
  const exact = (column) => (isNumber(column.of(trial)) ? trial.cells[column.index] : column.of(trial));
  fill($("#details-title"), `Trial ${trial.number} `, cell(run.own.status, trial));
  fill($("#details-error"), trial.note ? element("p", {}, trial.note) : [], block("Error", trial.error));
  fill(
    $("#details-values"),
    list("Parameters", parametersOf(trial), exact),
    list("Results", figures, (column) => brief(column.of(trial), 8)),
  );
  fill(
    $("#details-command"),
    block("Command", [...new Set([trial.command, commandOf(trial)])].filter(Boolean).join("\n\n")),
  );
  const output = $("#details-output pre");
  const place =
    output && output.scrollTop + output.clientHeight < output.scrollHeight - 5 ? output.scrollTop : undefined;
  fill($("#details-output"), block(trial.output?.startsWith("…") ? "The end of its output" : "Output", trial.output));
  scrollOutput(place);
  entitle("#curve", "Learning curve", trial.curve);
  curvePlot.draw();
}

const scrollOutput = (top = 1e9) => $("#details-output pre")?.scrollTo({ top });

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    $("#copied").value = "Copied.";
  } catch {
    // Browsers keep the clipboard from a page that came by plain HTTP.
    fill($("#copied"), "The browser would not copy it. Here it is:", element("pre", {}, text));
  }
}

$("#copy-yaml").onclick = () => copy(yamlOf(openedTrial()));
$("#copy-command").onclick = () => copy(commandOf(openedTrial()));
document.addEventListener("click", (event) => {
  const trial = run.numbered.get(Number(event.target.closest("[data-trial]")?.dataset.trial));
  if (trial && (event.target.matches("button") || getSelection().isCollapsed)) openTrial(trial);
});
