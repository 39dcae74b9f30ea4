// Marks in a text, and the reviewer's selection in it. The server counts code points, and JavaScript's strings count
// UTF-16 units, so all offsets here are into `Array.from(text)`.

import { span } from "./dom.js";

/** Cuts a text into strings and spans. A mark is `{kind, start, end}`, and marks may overlap. */
export function marked(text, marks) {
  const characters = Array.from(text);
  const edges = [0, characters.length, ...marks.flatMap(({ start, end }) => [start, end])];
  const cuts = [...new Set(edges)].filter((at) => at >= 0 && at <= characters.length).sort((a, b) => a - b);
  return cuts.slice(1).map((end, place) => {
    const start = cuts[place];
    const words = characters.slice(start, end).join("");
    const kinds = marks.filter((mark) => mark.start <= start && end <= mark.end).map((mark) => mark.kind);
    return kinds.length ? span(kinds.join(" "), words) : words;
  });
}

/** Gives the `{start, end}` of what is selected in an element, without the spaces around it, or null. */
export function selectedIn(container) {
  const selection = getSelection();
  if (selection.isCollapsed || !container.contains(selection.anchorNode)) return null;
  const chosen = selection.getRangeAt(0).cloneRange();
  if (!container.contains(chosen.startContainer)) chosen.setStart(container, 0);
  if (!container.contains(chosen.endContainer)) chosen.setEnd(container, container.childNodes.length);
  const before = new Range();
  before.setStart(container, 0);
  before.setEnd(chosen.startContainer, chosen.startOffset);
  const words = chosen.toString();
  const end = lengthOf(before.toString() + words.trimEnd());
  return words.trim() ? { start: end - lengthOf(words.trim()), end } : null;
}

/** Calls back with each selection that the reviewer finishes in an element, by mouse or with Shift and the arrows. */
export function onSelected(container, callback) {
  const finish = () => {
    const chosen = selectedIn(container);
    if (chosen) callback(chosen);
  };
  container.addEventListener("pointerdown", () =>
    addEventListener("pointerup", () => setTimeout(finish), { once: true }),
  );
  container.addEventListener("keyup", (event) => event.key === "Shift" && finish());
}

/** Scrolls a text so that the first mark of the first kind that it has is a third of the way down. */
export function reveal(container, ...kinds) {
  const mark = kinds.map((kind) => container.querySelector(`.${kind}`)).find(Boolean);
  container.scrollTop = mark ? mark.offsetTop - container.clientHeight / 3 : 0;
}

const lengthOf = (text) => Array.from(text).length;
