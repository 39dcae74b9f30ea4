// The notes of the open case: the timeline, the tabs, and the note that is shown with its marks.

import { button, byId, counted, dayOf, fill, span } from "./dom.js";
import { ask } from "./server.js";
import { marked, onSelected, reveal, selectedIn } from "./text.js";
import { timeline } from "./timeline.js";

let view = null;
let shownId = null;
let question = null; // the number of the one whose evidence stands out
let sightings = []; // marks of the drug and the event in all the patient's notes
let open;
let drawnTabs = "";

export function start(act, onEvidence) {
  open = (noteId) => act(() => show(noteId));
  byId("all-notes").addEventListener("change", ({ target }) => {
    open(target.value);
    target.blur();
  });
  onSelected(byId("note"), () => onEvidence(selection()));
}

/** Gives the words that are selected in the note as evidence, or null. */
export function selection() {
  const chosen = selectedIn(byId("note"));
  return chosen && { note_id: shownId, ...chosen };
}

export const describe = (note) => [dayOf(note.time), note.type ?? note.note_id].join(" · ");

/** Takes a case. If it is the one that was shown, its note stays where it is. */
export async function update(newView) {
  const before = view?.case_id === newView.case_id ? view : null;
  view = newView;
  for (const note of view.notes) note.text ??= before?.notes.find((each) => each.version === note.version)?.text;
  if (!before) sightings = [];
  addSightings();
  if (before && noteOf(shownId)) return show(shownId, { stay: true });
  question = null;
  const first = view.notes.find((note) => note.is_new) ?? noteOf(view.note_id) ?? view.notes.at(-1);
  await show(first?.note_id);
  loadSightings().catch(() => {}); // the case is of use without them, and the next request says what is wrong
}

async function loadSightings() {
  const { case_id, patient_id, drug, event } = view;
  const { marks } = await ask("sightings", { patient_id, drug, event });
  if (view?.case_id !== case_id) return;
  sightings = marks;
  addSightings();
  drawnTabs = "";
  drawTabs();
  if (!selection()) drawNote();
}

function addSightings() {
  for (const note of view.notes) note.marks.push(...sightings.filter(({ version }) => version === note.version));
}

export function clear() {
  [view, shownId, sightings, drawnTabs] = [null, null, [], ""];
  for (const id of ["timeline", "note-tabs", "all-notes", "note"]) fill(byId(id));
}

/** Shows a question's evidence, or with null lets no question stand out. */
export function showEvidence(number) {
  question = number;
  const evidence = view.answers[number - 1]?.evidence;
  return show(evidence?.note_id ?? shownId, { stay: !evidence });
}

/** Shows the case's next note, or with a `step` of -1 its previous one. */
export function turn(step) {
  const ids = tabbed().map((note) => note.note_id);
  return show(ids[ids.indexOf(shownId) + step] ?? shownId);
}

const noteOf = (noteId) => view.notes.find((note) => note.note_id === noteId);

function tabbed() {
  const cited = new Set(view.answers.map((answer) => answer.evidence?.note_id));
  return view.notes.filter((note) => note.in_case || cited.has(note.note_id) || note.note_id === shownId);
}

async function show(noteId, { stay = false } = {}) {
  const note = noteOf(noteId);
  if (note) note.text ??= (await ask("note", { patient_id: view.patient_id, version: note.version })).text;
  shownId = noteId;
  drawTabs();
  drawNote();
  if (!stay) reveal(byId("note"), "chosen", "sentence", "evidence", "event", "drug");
}

function drawNote() {
  const note = noteOf(shownId);
  byId("note-hint").textContent = hint(note);
  byId("note-hint").classList.toggle("active", question !== null);
  fill(byId("note"), note && marked(note.text, [...note.marks, ...evidenceIn(note)]));
}

function evidenceIn(note) {
  return view.answers
    .filter(({ evidence }) => evidence?.note_id === note.note_id)
    .map(({ number, evidence }) => ({ ...evidence, kind: number === question ? "chosen" : "evidence" }));
}

function hint(note) {
  if (!note) return "The warehouse no longer has this patient's notes.";
  if (question !== null) return `Select words in any note to make them the evidence for question ${question}.`;
  const amended = note.is_current ? "" : " This version has since been amended or retracted.";
  return `Note ${note.note_id}, written ${note.time}.${amended}`;
}

function drawTabs() {
  // Drawing them again after each save could swallow a click that is under way.
  const content = JSON.stringify([view.case_id, shownId, view.periods, tabbed(), view.notes.length], (key, value) =>
    key === "text" ? undefined : value,
  );
  if (content === drawnTabs) return;
  drawnTabs = content;
  fill(byId("timeline"), timeline(view, shownId, open));
  fill(byId("note-tabs"), tabbed().map(tab));
  byId("note-tabs").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  const all = view.notes.map((note) => new Option(describe(note), note.note_id));
  const heading = Object.assign(new Option(`All ${counted(all.length, "note")}`, "", true, true), { hidden: true });
  fill(Object.assign(byId("all-notes"), { hidden: all.length < 2 }), heading, all);
}

function tab(note) {
  const tag = note.is_new ? span("pill reopened", "new") : note.repeats && span("tag", "copy");
  const isShown = note.note_id === shownId;
  const properties = { ariaCurrent: isShown, title: describe(note), onclick: () => open(note.note_id) };
  return button(properties, isShown ? describe(note) : dayOf(note.time), tag);
}
