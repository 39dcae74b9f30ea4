// Builds elements. Strings become text nodes and never markup, so a note cannot inject any.

export const byId = (id) => document.getElementById(id);

/** Makes an element with some properties. Children that are null, false or "" are left out. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

export function fill(parent, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) content.append(child);
  parent.replaceChildren(content);
}

export const span = (className, ...children) => element("span", { className }, ...children);
export const button = (properties, ...children) => element("button", { type: "button", ...properties }, ...children);

export const count = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const withMinus = (number) => String(number).replace("-", "−");
export const dayOf = (time) => time.slice(0, 10);
export const statusName = (status) => (status === "new" ? "open" : status);

export function statusPill({ status, reopened_from }) {
  return reopened_from ? span("pill reopened", "new evidence") : span(`pill ${status}`, statusName(status));
}

/** Shows a total with its category. A case without any answer has neither. */
export function score({ total, category }) {
  return category ? [span("total", withMinus(total)), span(`pill ${category}`, category)] : span("quiet", "not scored");
}
