// A patient's timeline: a lane each for the drug, the event and the notes, with a dot for each note.

import { button, dayOf, element, span } from "./dom.js";

const instant = (time) => Date.parse(`${time.replace(" ", "T")}Z`);

/** Gives the timeline's elements. `open` is called with the id of the note whose dot is clicked. */
export function timeline(view, shownId, open) {
  const times = [...view.notes.map((note) => note.time), ...Object.values(view.periods).flat()].sort();
  const [first, last] = [instant(times[0]), instant(times.at(-1))];
  const percent = (time) => (last > first ? (100 * (instant(time) - first)) / (last - first) : 50);

  function dot(note, kind) {
    const className = ["dot", kind, note.repeats && "repeats", note.is_new && "new", note.note_id === shownId && "shown"];
    const title = [note.time, note.type, note.repeats && "repeats earlier text"].filter(Boolean).join(" · ");
    const made = button({ className: className.filter(Boolean).join(" "), title, tabIndex: -1, onclick: () => open(note.note_id) });
    made.style.left = `${percent(note.time)}%`;
    return made;
  }

  function bar(kind) {
    if (!view.periods[kind]) return null;
    const [from, to] = view.periods[kind];
    const made = element("span", { className: `bar ${kind}`, title: `In the record from ${dayOf(from)} to ${dayOf(to)}` });
    Object.assign(made.style, { left: `${percent(from)}%`, right: `${100 - percent(to)}%` });
    return made;
  }

  function lane(kind) {
    const naming = view.notes.filter((note) => note.marks.some((mark) => mark.kind === kind));
    return [
      element("span", { className: `label ${kind}`, title: view[kind] }, view[kind]),
      span("lane", bar(kind), naming.map((note) => dot(note, kind))),
    ];
  }

  const days = new Set([times[0], times.at(-1)].map(dayOf));
  return [
    lane("drug"),
    lane("event"),
    [span("label quiet", "all notes"), span("lane", view.notes.map((note) => dot(note, "any")))],
    [span("label"), span("axis quiet", [...days].map((day) => span("", day)))],
  ];
}
