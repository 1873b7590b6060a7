// A comparison's charts: each strategy's best so far, trial by trial.

const { metric, curves } = JSON.parse($("#data").textContent);
document.querySelectorAll("figure").forEach((figure, index) => {
  const strategies = curves[index];
  const numbers = strategies[0][1].map((_, trial) => trial + 1);
  // The first few trials would flatten the rest.
  const later = strategies.flatMap(([, values]) => values.slice(Math.floor(values.length / 10)));
  const x = new Scale({ name: "trials", log: false }, numbers);
  const y = new Scale({ name: metric }, later.filter(isNumber));
  const lines = strategies.map(([label, values], order) => ({
    style: { label, color: `series-${order % 7}`, width: 2, dash: order > 6 ? [6, 4] : [] },
    points: staircase(values.flatMap((value, trial) => (value === null ? [] : [[x.place(trial + 1), y.place(value)]]))),
  }));
  new Plot(figure, () => ({ x, y, lines: lines.toReversed() }));
});
