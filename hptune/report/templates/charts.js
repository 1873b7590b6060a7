// The charts of results, cost and time. They show the trials that pass the filters, and the others faintly.

const MAX_LINES = 200;

const DOTS = {
  hidden: { shape: "dot", color: "muted", opacity: 0.12 },
  other: { label: "not ranked", shape: "cross", color: "muted" },
  stopped: { label: "stopped", shape: "ring", color: "stopped" },
  failed: { label: "failed", shape: "cross", color: "failed", opacity: 0.8 },
  timeout: { label: "timeout", shape: "cross", color: "timeout", opacity: 0.8 },
  "breaks require": { label: "breaks require", shape: "ring", color: "breach" },
  ok: { label: "ok", shape: "dot", color: "ok", opacity: 0.7 },
  running: { label: "running", shape: "ring", color: "running", width: 2 },
};
const BEST = { label: "best", shape: "star", color: "best", above: true };
const ON_FRONT = { label: FRONT, shape: "dot", color: "best", above: true };
const LINES = Object.fromEntries(
  Object.entries(DOTS).map(([name, { label, color }]) => [name, { label, color, opacity: 0.6 }]),
);
LINES.running = { label: "running", color: "running", width: 2.5 };
LINES.best = { label: "best", color: "best", width: 3, above: true };

const kindOf = (trial) => (trial.status in DOTS ? trial.status : "other");
const chosen = (select) => run.column($(select).value);
const metric = () => chosen("#metric");
const isFinished = (trial) => run.own.seconds.of(trial) !== null;
const layered = (styles, items) =>
  Object.values(styles).flatMap((style) => items.filter((item) => item.style === style));

const plots = [];
function chart(figure, compose) {
  const describe = (trial, { x, y, axes }) => {
    const columns = new Set(
      [metric(), metric().mean, ...(axes ? [] : [x.column, y.column])].filter((column) => column?.id && column.index),
    );
    const cells = [...columns].map((column) => `${column.name}: ${brief(column.of(trial) ?? column.missing)}`);
    return [`trial ${trial.number}, ${trial.status}`, ...cells].join("\n");
  };
  plots.push(new Plot(figure, compose, { describe, open: openTrial, select: setRanges }));
}

/** A parameter's axis stays as it is, and any other closes in on the trials that are shown. */
function scaleOf(column, trials) {
  if (column.role === "parameter") return (column.scale ??= new Scale(column, run.trials.map(column.of)));
  return new Scale(column, [
    ...trials.map(column.of),
    ...trials.filter((trial) => trial.leads).map((trial) => score(column, trial)),
  ]);
}

/** Trials that share a slot are drawn a little apart, each always in the same way. */
function scattered(scale, value, trial, salt) {
  const apart = scale.column.role === "parameter" && scale.beside(value);
  return scale.place(value) + (apart ? (((trial.number * salt) % 1) - 0.5) * Math.min(0.4 * scale.width, 0.1) : 0);
}

function scatter(across, up, { styles = DOTS, style = (trial) => DOTS[kindOf(trial)], include = isFinished } = {}) {
  const trials = shown.filter(include);
  const [x, y] = [scaleOf(across, trials), scaleOf(up, trials)];
  const mark = (trial, style, value = (column) => column.of(trial)) => ({
    trial: trial.shown && trial,
    style,
    x: scattered(x, value(across), trial, 0.7548777),
    y: scattered(y, value(up), trial, 0.5698403),
  });
  const marks = layered(
    styles,
    run.trials.filter(include).map((trial) => mark(trial, trial.shown ? style(trial) : DOTS.hidden)),
  );
  const leader = (trial) => mark(trial, run.goal.length > 1 ? ON_FRONT : BEST, (column) => score(column, trial));
  marks.push(...trials.filter((trial) => trial.leads).map(leader));
  const limit = (scale, ends) =>
    (scale.column.limits ?? []).map((value) => ({
      style: { label: `limit of ${scale.column.name}: ${brief(value)}`, color: "breach", dash: [5, 4], above: true },
      points: ends(scale.place(value)),
    }));
  const lines = [
    ...limit(x, (at) => [
      [at, 0],
      [at, 1],
    ]),
    ...limit(y, (at) => [
      [0, at],
      [1, at],
    ]),
  ];
  return { x, y, lines, marks: marks.filter((mark) => mark.x >= 0 && mark.x <= 1 && mark.y >= 0 && mark.y <= 1) };
}

/** Seconds since the run began, in a unit that suits its length. */
function clock(values) {
  const [unit, size] = run.elapsed > 7200 ? ["hours", 3600] : run.elapsed > 300 ? ["minutes", 60] : ["seconds", 1];
  const scale = new Scale({ ...run.own.ended, name: `${unit} since the start` }, values);
  const units = new Scale(
    { log: false },
    values.map((value) => value / size),
  );
  scale.ticks = (most) => units.ticks(most);
  return scale;
}

chart($("#progress"), () => {
  const [across, up] = [chosen("#progress-x"), metric()];
  const scene = scatter(across, up, { include: (trial) => isFinished(trial) && across.of(trial) !== null });
  if (across === run.own.ended) scene.x = clock(shown.map(across.of).filter(isNumber));
  let reached = 0;
  const points = (run.best[up.name] ?? []).flatMap(([number, value]) => {
    if (!run.numbered.has(number)) return [];
    reached = Math.max(reached, across.of(run.numbered.get(number)));
    return [[scene.x.place(reached), scene.y.place(value)]];
  });
  const style = { label: "best so far", color: "ink", width: 2, above: true };
  if (points.length) scene.lines.push({ style, points: staircase([...points, [1, points.at(-1)[1]]]) });
  if (up.mean) scene.caption = REPEATS_NOTE[run.repeats === "auto" ? "auto" : "fixed"];
  return scene;
});

const REPEATS_NOTE = {
  fixed:
    "A dot is one trial. The line and the best are means of a point's repeats, so a lucky dot can lie beyond them.",
  auto: "A dot is one trial, and may be lucky. The line and the best are the leader's mean, which can get worse as it is repeated.",
};

chart($("#cost"), () => {
  const across = chosen("#cost-x");
  return scatter(across, metric(), { include: (trial) => isNumber(across.of(trial)) });
});

chart($("#front"), () => {
  const [across, up] = [chosen("#front-x"), metric()];
  const scene = scatter(across, up, { include: (trial) => isNumber(across.of(trial)) && isNumber(up.of(trial)) });
  if (run.goal.length === 2 && across.sign && up.sign) {
    const points = scene.marks.filter((mark) => mark.style === ON_FRONT).map((mark) => [mark.x, mark.y]);
    scene.lines.push({
      style: { color: "best" },
      points: staircase(points.sort((a, b) => across.sign * (a[0] - b[0]))),
    });
  }
  return scene;
});

/** At most MAX_LINES: the running, the best, and an even sample of the rest. And a sentence, if that is not all. */
function someOf(trials) {
  if (trials.length <= MAX_LINES) return [trials, ""];
  const rank = (trial) => (trial.status === "running" ? 0 : (run.own.rank.of(trial) ?? Infinity));
  const first = trials.toSorted((a, b) => rank(a) - rank(b) || 0).slice(0, MAX_LINES / 5);
  const sample = trials.toSorted((a, b) => ((a.number * 0.618034) % 1) - ((b.number * 0.618034) % 1));
  const sentence = `${MAX_LINES} of ${counted(trials.length, "trial")} are drawn, the best among them. Filter to see others.`;
  return [[...new Set([...first, ...sample])].slice(0, MAX_LINES), sentence];
}

function curveScene(trials) {
  const steps = (trial) =>
    trial.curve.map((_, index) =>
      index === trial.curve.length - 1 ? run.own.steps.of(trial) : index * (trial.stride ?? 1) + 1,
    );
  const x = new Scale({ name: "step", log: false }, [1, ...trials.map(run.own.steps.of)]);
  const y = new Scale({ ...run.goal[0], limits: [] }, trials.flatMap((trial) => trial.curve).filter(isNumber));
  const lines = trials.map((trial) => ({
    trial,
    style: trial.leads && run.goal.length === 1 ? LINES.best : LINES[kindOf(trial)],
    points: steps(trial).map((step, index) => [x.place(step), y.place(trial.curve[index])]),
  }));
  const ends = lines.filter(
    ({ trial, points }) => points.length === 1 || !["ok", "breaks require"].includes(trial.status),
  );
  const marks = ends.map(({ trial, points }) => ({
    trial,
    style: DOTS[kindOf(trial)],
    x: points.at(-1)[0],
    y: points.at(-1)[1],
  }));
  return { x, y, lines: layered(LINES, lines), marks };
}

chart($("#curves"), () => {
  const [trials, caption] = someOf(shown.filter((trial) => trial.curve));
  return { ...curveScene(trials), caption };
});

chart($("#workers"), () => {
  const { worker, started, ended } = run.own;
  const trials = shown.filter((trial) => started.of(trial) !== null && trial.status !== "interrupted");
  const end = (trial) => ended.of(trial) ?? Math.max(run.elapsed, started.of(trial));
  const x = clock(trials.flatMap((trial) => [started.of(trial), end(trial)]));
  const y = new Scale(worker, run.trials.map(worker.of));
  const width = Math.min(18, Math.max(1, 90 / new Set(run.trials.map(worker.of)).size));
  const bars = Object.fromEntries(
    Object.entries(LINES).map(([kind, { label, color }]) => [kind, { label, color, width }]),
  );
  const lines = trials.map((trial) => {
    const [from, to, row] = [x.place(started.of(trial)), x.place(end(trial)), y.place(worker.of(trial))];
    return {
      trial,
      style: bars[kindOf(trial)],
      points: [
        [from, row],
        [Math.max(from + 0.0005, to - 0.001), row],
      ],
    };
  });
  return { x, y, lines: layered(bars, lines) };
});

/** Offer these columns, and keep the user's choice while it is among them. */
function offer(selector, columns, label = (column) => column.short ?? column.name) {
  const select = $(selector);
  fill(
    select,
    columns.map((column) => element("option", { value: column.id }, label(column))),
  );
  select.value = columns.some((column) => column.id === select.picked) ? select.picked : columns[0]?.id;
  select.onchange = () => ((select.picked = select.value), refresh());
}

function entitle(figure, title, present) {
  $(figure).hidden = !present;
  $(`${figure} h3`).textContent = title;
}

function arrangeCharts() {
  const { ended, spent, trial, seconds, steps, started } = run.own;
  offer("#metric", run.metrics);
  $("#metric-label").hidden = run.metrics.length < 2;
  const up = metric();
  const finished = run.trials.some(isFinished);
  const others = run.metrics.filter((column) => column !== up);
  const rivals = others.filter((column) => column.sign || column.limits);
  offer(
    "#progress-x",
    [spent, ended, trial].filter((column) => column?.used),
    (column) => (column === ended ? "time" : column.name),
  );
  offer(
    "#cost-x",
    [...new Set([run.column(`metric:${run.cost}`), seconds, steps, ...others])].filter((column) => column?.used),
  );
  offer("#front-x", rivals);
  entitle("#front", run.goal.length > 1 ? `${FRONT}: ${up.name}` : up.name, finished && rivals.length);
  entitle("#progress", up.sign ? `Best ${up.name} so far` : up.name, finished);
  entitle("#cost", `Result and cost: ${up.name}`, finished);
  entitle(
    "#curves",
    "Learning curves",
    run.trials.some((trial) => trial.curve?.length > 1 || (trial.curve && !isFinished(trial))),
  );
  entitle("#workers", "Workers", started.used);
}
