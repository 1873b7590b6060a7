// The charts of parameters against the chosen metric.

const BANDS = [0.1, 0.25, 0.5, 0.75, 1]; // shares of the trials, best first, that end each shade

const MAX_AXES = 100; // a canvas cannot be much wider

const shares = () => new Map(run.importance[metric().name] ?? []);
const byImportance = () => {
  const found = shares();
  return run.varied.toSorted((a, b) => (found.get(b.name) ?? 0) - (found.get(a.name) ?? 0));
};

/** Styles that shade trials with a result by the chosen metric, and leave the others as `plain` has them. */
function shading(plain, look) {
  const up = metric();
  const sign = up.sign || 1;
  const hasResult = (trial) => trial.status === "ok" && isNumber(up.of(trial));
  const losses = Float64Array.from(shown.filter(hasResult), (trial) => sign * up.of(trial)).sort();
  const ends = BANDS.map((share) => losses[Math.ceil(share * losses.length) - 1]);
  const bands = ends.map((end, band) => ({
    label: `${sign > 0 ? "≤" : "≥"} ${brief(sign * end, 4)}`,
    color: `shade-${band}`,
    ...look,
  }));
  return {
    styles: [...Object.values(plain), ...bands.toReversed()],
    style: (trial) =>
      hasResult(trial) ? bands[ends.findIndex((end) => sign * up.of(trial) <= end)] : plain[kindOf(trial)],
  };
}

chart($("#pair"), () => {
  const scene = scatter(chosen("#pair-x"), chosen("#pair-y"), {
    ...shading(DOTS, { shape: "dot" }),
    include: () => true,
  });
  return { ...scene, caption: `Shaded by ${metric().name}.` };
});

chart($("#parallel"), () => {
  const [trials, sentence] = someOf(shown.filter(isFinished));
  const axes = [metric(), ...byImportance().slice(0, MAX_AXES)].map((column) => scaleOf(column, trials));
  const { styles, style } = shading(LINES, { opacity: 0.75 });
  const lines = trials.map((trial) => ({
    trial,
    style: trial.leads && run.goal.length === 1 ? LINES.best : style(trial),
    points: axes.map((scale, index) => [(index + 0.5) / axes.length, scale.place(scale.column.of(trial))]),
  }));
  return {
    axes,
    lines: layered(styles, lines),
    caption: `A line for each trial. Drag along an axis to filter. ${sentence}`,
  };
});
const axisNames = element("div", { className: "axes" });
$("#parallel .scroll").prepend(axisNames);

const slices = new Map(); // a column's id -> its figure
function slice(column) {
  const figure = element("figure", { className: "card" }, element("h3", {}, breakable(column.name)));
  chart(figure, () => {
    const scene = scatter(run.column(column.id), metric());
    return { ...scene, x: Object.assign(Object.create(scene.x), { untitled: true }) };
  });
  return figure;
}

function arrangeParameters() {
  const [columns, found, up] = [byImportance(), shares(), metric()];
  $("#parameters").hidden = !columns.length || !run.trials.some(isFinished);
  entitle("#importance", "Importance", columns.length > 1 && found.size);
  entitle("#pair", "Two parameters", columns.length > 1);
  const part = columns.length > MAX_AXES ? `, for the first ${MAX_AXES} of ${columns.length} parameters` : "";
  entitle("#parallel", `Parallel coordinates${part}`, columns.length > 1);
  $("#no-importance").hidden = columns.length < 2 || found.size || !up.sign;
  const rest = found.size < columns.length ? " Those not listed are derived, or have next to none." : "";
  $("#importance p").textContent = `Each parameter's share of the variation in ${up.name}, over all trials.${rest}`;
  const bar = ([name, share]) => [
    element("span", {}, breakable(name)),
    element(
      "span",
      {},
      element("i", { style: `width: ${(85 * share) / Math.max(...found.values())}%` }),
      `${Math.round(100 * share)}%`,
    ),
  ];
  fill($("#importance .bars"), [...found].flatMap(bar));
  offer("#pair-x", columns);
  offer(
    "#pair-y",
    columns.filter((column) => column !== chosen("#pair-x")),
  );
  fill(
    axisNames,
    [up, ...columns.slice(0, MAX_AXES)].map((column) =>
      element("span", { title: column.name }, breakable(column.short ?? column.name)),
    ),
  );
  $("#parallel").style.setProperty("--axes", axisNames.childElementCount);
  for (const column of columns) if (!slices.has(column.id)) slices.set(column.id, slice(column));
  const figures = columns.map((column) => slices.get(column.id));
  const placed = $("#slices").children;
  if (figures.length !== placed.length || figures.some((figure, index) => figure !== placed[index]))
    $("#slices").replaceChildren(...figures);
}
