// Elements and numbers as text. Users' text only ever becomes a text node.

const $ = (selector) => document.querySelector(selector);
const isNumber = Number.isFinite;
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat());
  return made;
}

/** Replace the children only if they differ, and give the focus back to the child with the same `name`. */
function fill(parent, ...children) {
  const fresh = element("div", {}, ...children);
  if (fresh.innerHTML === parent.innerHTML) return;
  const focused = parent.contains(document.activeElement) && document.activeElement.name;
  parent.replaceChildren(...fresh.childNodes);
  if (focused)
    [...parent.querySelectorAll("[name]")].find((child) => child.name === focused)?.focus({ preventScroll: true });
}

function brief(value, digits = 6) {
  if (typeof value !== "number") return value ?? "";
  if (Number.isInteger(value) && Math.abs(value) < 1e9) return String(value);
  const rounded = Number(value.toPrecision(digits));
  const plain = Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e9;
  return plain ? String(rounded) : rounded.toExponential().replace("e+", "e");
}

/** A long dotted name, in pieces between which a line may break. */
const breakable = (name) => name.split(/(?<=[./])|(?<=\w{8}_)/).flatMap((piece) => [piece, element("wbr")]);
