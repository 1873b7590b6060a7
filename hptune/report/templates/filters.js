// Which trials are shown: those with a chosen status, in every dragged range, and true to what is typed.

const STATUSES = ["ok", "stopped", "failed", "timeout", "breaks require", "not ranked", "running", "open", "interrupted"];
const FRONT = "Pareto front";
const chosenStatuses = new Set();
const ranges = new Map(); // a column's id -> { range, slots }, as Scale.between gives them
let shown = [];

const COMPARISONS = {
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
};
const hasStatus = (trial, status) => (status === FRONT ? trial.leads : trial.status === status);

/** Tests for `lr < 0.01, optimizer = adam timeout`: comparisons, and words to find anywhere in a row. */
function parseQuery(text) {
  const names = run.columns.map((column) => column.name).filter((name) => !/^\w+$/.test(name) && text.includes(name));
  const odd = names.sort((a, b) => b.length - a.length).map((name) => name.replace(/\W/g, "\\$&"));
  const term = new RegExp(
    `(${[...odd, "[^\\s,<>=!]+"].join("|")})\\s*(<=|>=|!=|==?|<|>)\\s*("[^"]*"|\\[.*?\\]+|[^\\s,]*)|"([^"]*)"|([^\\s,]+)`,
    "g",
  );
  return [...text.matchAll(term)].flatMap(([, name, operator, operand, phrase, word]) => {
    if (!operator) return word === "and" ? [] : [(trial) => rowText(trial).includes((phrase ?? word).toLowerCase())];
    return operand ? [comparison(columnNamed(name), operator, operand.replace(/^["'](.*)["']$/, "$1"))] : [];
  });
}

/** The end of a name will do, where only one column has it. */
function columnNamed(name) {
  const exact = run.columns.filter((column) => column.name === name);
  const ending = run.columns.filter((column) => column.name.toLowerCase().endsWith(name.toLowerCase()));
  if (exact.length) return exact[0];
  if (ending.length !== 1)
    throw new RangeError(`${ending.length ? "Several columns end in" : "No column is named"} ${name}`);
  return ending[0];
}

function comparison(column, operator, operand) {
  const [compare, number] = [COMPARISONS[operator], Number(operand)];
  if (compare && Number.isNaN(number)) throw new RangeError(`${operator} needs a number, not ${operand}`);
  if (compare) return (trial) => typeof column.of(trial) === "number" && compare(column.of(trial), number);
  const plain = (text) => String(text).toLowerCase().replaceAll(" ", "");
  // A number is also equal to what the table shows of it.
  const equal = (value) =>
    typeof value === "number"
      ? value === number || Number(brief(value)) === number
      : plain(value ?? column.missing) === plain(operand);
  return (trial) => equal(column.of(trial)) === (operator !== "!=");
}

const rowText = (trial) =>
  (trial.text ??= [...trial.values.map((value) => brief(value)), trial.error].join("\n").toLowerCase());

function inRange(column, { range, slots }) {
  const [low, high] = [range?.[0] ?? -Infinity, range?.[1] ?? Infinity];
  const inside = (value) =>
    range && typeof value === "number" && low <= value && value <= high && !column.special?.includes(value);
  return (trial) => slots.includes(column.of(trial)) || inside(column.of(trial));
}

function rangeText(column, { range, slots }) {
  const [low, high] = (range ?? []).map((end) => (end === null ? null : brief(end, 15)));
  const numbers =
    range && (low && high ? `${low} to ${high}` : low ? `${low} or more` : high ? `${high} or less` : "any number");
  const parts = [numbers, ...slots.map((slot) => (slot === null ? column.missing : brief(slot)))].filter(Boolean);
  return `${column.name}: ${parts.join(", ")}`;
}

function setRanges(selections) {
  for (const { column, ...selection } of selections) {
    if (column.id && (selection.range || selection.slots.length)) ranges.set(column.id, selection);
  }
  refresh();
}

function applyFilters() {
  for (const id of ranges.keys()) if (!run.column(id)) ranges.delete(id);
  const tests = [...ranges].map(([id, selection]) => inRange(run.column(id), selection));
  if (chosenStatuses.size) tests.push((trial) => [...chosenStatuses].some((status) => hasStatus(trial, status)));
  let problem = "";
  try {
    tests.push(...parseQuery($("#query").value));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    problem = error.message;
  }
  shown = run.trials.filter((trial) => (trial.shown = !problem && tests.every((test) => test(trial))));
  $("#query").ariaInvalid = Boolean(problem);
  $("#matching").value =
    problem ||
    `${tests.length ? `${shown.length.toLocaleString("en")} of ` : ""}${counted(run.trials.length, "trial")}`;
  $("#clear").hidden = !tests.length && !problem;
  showChips();
}

function showChips() {
  const chip = (name, properties, change, ...content) => {
    const onclick = () => (change(), refresh());
    return element("button", { type: "button", className: "chip", name, onclick, ...properties }, ...content);
  };
  const statuses = [...(run.goal.length > 1 ? [FRONT] : []), ...STATUSES].flatMap((status) => {
    const number = run.trials.filter((trial) => hasStatus(trial, status)).length;
    const toggle = () => chosenStatuses.delete(status) || chosenStatuses.add(status);
    const ariaPressed = chosenStatuses.has(status);
    return number || ariaPressed
      ? [chip(status, { ariaPressed }, toggle, `${status} `, element("small", {}, number.toLocaleString("en")))]
      : [];
  });
  fill($("#statuses"), statuses);
  const removable = ([id, selection]) => {
    const text = rangeText(run.column(id), selection);
    return chip(id, { className: "chip range", title: `Remove ${text}` }, () => ranges.delete(id), text);
  };
  fill($("#ranges"), [...ranges].map(removable));
  const example = (column) => {
    const values = run.trials.map(column.of).filter((value) => value !== null);
    const middle = values.sort(inOrder)[values.length >> 1];
    return middle === undefined
      ? []
      : [
          `${column.name} ${isNumber(middle) && !column.listed ? (column.sign < 0 ? ">" : "<") : "="} ${brief(middle, 2)}`,
        ];
  };
  $("#query").placeholder ||= run.own.rank.used
    ? `Filter, as in ${[run.goal[0], ...run.varied.slice(0, 1)].flatMap(example).join(", ")}`
    : "";
}

$("#query").oninput = () => refresh();
$("#filters").onsubmit = (event) => event.preventDefault();
$("#filters").onreset = (event) => {
  event.preventDefault(); // the metric stays
  $("#query").value = "";
  chosenStatuses.clear();
  ranges.clear();
  refresh();
};
