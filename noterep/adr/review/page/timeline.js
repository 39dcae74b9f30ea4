// A patient's timeline: a lane each for the drug, the event and the notes, with a dot for each note.

import { button, dayOf, element, span } from "./dom.js";

const instant = (time) => Date.parse(`${time.replace(" ", "T")}Z`);

const DAY = 86_400_000;
const LEAST_MARGIN = 60 * DAY; // on each side of the case

/** Tells which part of the record to show: the case's notes with a margin, so that a long record does not squeeze them. */
function extent(view) {
  const range = (times) => [times.toSorted()[0], times.toSorted().at(-1)].map(instant);
  const timesOf = (notes) => notes.map((note) => note.time);
  const [first, last] = range([...timesOf(view.notes), ...Object.values(view.periods).flat()]);
  const [from, to] = range([...timesOf(view.notes.filter((note) => note.in_case)), ...view.periods.event]);
  const margin = Math.max(LEAST_MARGIN, (to - from) / 2);
  return [Math.max(first, from - margin), Math.min(last, to + margin)];
}

/** Gives the timeline's elements. `open` is called with the id of the note whose dot is clicked. */
export function timeline(view, shownId, open) {
  const [first, last] = extent(view);
  const percent = (time) => (last > first ? (100 * (instant(time) - first)) / (last - first) : 50);
  const notes = view.notes.filter(({ time }) => first <= instant(time) && instant(time) <= last);

  function dot(note, kind) {
    const change = kind === "drug" && note.marks.findLast((mark) => mark.kind === kind && mark.change)?.change;
    const classes = [
      "dot",
      kind,
      change,
      note.repeats && "repeats",
      note.is_new && "new",
      note.note_id === shownId && "shown",
    ];
    const title = [note.time, note.type, change, note.repeats && "repeats earlier text"].filter(Boolean).join(" · ");
    const made = button({
      className: classes.filter(Boolean).join(" "),
      title,
      tabIndex: -1,
      onclick: () => open(note.note_id),
    });
    made.style.left = `${percent(note.time)}%`;
    return made;
  }

  function bar(kind) {
    if (!view.periods[kind]) return null;
    const [from, to] = view.periods[kind];
    const made = element("span", { className: `bar ${kind}`, title: `${dayOf(from)} to ${dayOf(to)}` });
    const within = (share) => `${Math.min(100, Math.max(0, share))}%`;
    Object.assign(made.style, { left: within(percent(from)), right: within(100 - percent(to)) });
    return made;
  }

  function lane(kind) {
    const naming = notes.filter((note) => note.marks.some((mark) => mark.kind === kind));
    return [
      element("span", { className: `label ${kind}`, title: view[kind] }, view[kind]),
      span(
        "lane",
        bar(kind),
        naming.map((note) => dot(note, kind)),
      ),
    ];
  }

  function tick(share) {
    const made = span("", dayOf(new Date(first + share * (last - first)).toISOString()));
    Object.assign(made.style, { left: `${100 * share}%`, translate: `${-100 * share}%` });
    return made;
  }

  const days = (last - first) / DAY;
  const ticks = (days >= 2 ? [0, 0.5, 1] : days > 0 ? [0, 1] : [0.5]).map(tick);
  const dots = notes.map((note) => dot(note, "any"));
  return [lane("drug"), lane("event"), span("label quiet", "all notes"), span("lane", dots), span("axis quiet", ticks)];
}
