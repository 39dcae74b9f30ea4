// The dialog in which a reviewer adds a case that was missed.

import { byId, fill } from "./dom.js";
import { describe } from "./notes.js";
import { ask } from "./server.js";
import { marked, onSelected } from "./text.js";

const dialog = byId("add-dialog");
const finder = byId("find-patient");
const form = byId("new-case");
const reader = byId("new-case-note");
let patient = null;
let evidence = null;

/** `save` records the case, and fails with the reason if the server refuses it. */
export function start(save) {
  const explaining = (work) => async (event) => {
    event.preventDefault();
    byId("add-problem").textContent = "";
    await work().catch(explain);
  };
  finder.addEventListener("submit", explaining(find));
  form.elements.note.addEventListener("change", explaining(showNote));
  form.addEventListener(
    "submit",
    explaining(() => add(save)),
  );
  byId("cancel-add").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => {
    finder.reset();
    forget();
  });
  onSelected(reader, (chosen) => {
    evidence = { note_id: shownNote().note_id, ...chosen };
    fill(reader, marked(shownNote().text, [{ ...chosen, kind: "chosen" }]));
  });
}

export async function open(patientId) {
  forget();
  finder.elements.patient_id.value = patientId ?? "";
  dialog.showModal();
  if (patientId) await find().catch(explain);
}

/** Closes the dialog if its patient has left the warehouse. */
export async function recheck() {
  if (patient)
    await ask("patient", { patient_id: patient.patient_id }).catch((error) => error.isGone && dialog.close());
}

const shownNote = () => patient.notes[form.elements.note.value];
const explain = (error) => (byId("add-problem").textContent = error.message);

function forget() {
  patient = evidence = null;
  form.reset();
  byId("new-case-fields").hidden = byId("save-add").disabled = true;
  for (const each of [reader, form.elements.note, byId("known-cases"), byId("add-problem")]) fill(each);
}

async function find() {
  forget();
  patient = await ask("patient", { patient_id: finder.elements.patient_id.value });
  const known = patient.cases.map(({ drug, event }) => `${drug} → ${event}`).join("; ");
  byId("known-cases").textContent = known ? `Already listed: ${known}` : "The patient has no case yet.";
  for (const kind of ["drug", "event"])
    fill(
      byId(`${kind}-names`),
      patient[kind].map((name) => new Option(name)),
    );
  fill(form.elements.note, patient.notes.map((note, place) => new Option(describe(note), place)).reverse());
  form.elements.note.selectedIndex = 0;
  await showNote();
  byId("new-case-fields").hidden = byId("save-add").disabled = false;
  form.elements.drug.focus();
}

async function showNote() {
  const note = shownNote();
  evidence = null;
  fill(reader);
  note.text ??= (await ask("note", { patient_id: patient.patient_id, version: note.version })).text;
  if (patient && note === shownNote()) fill(reader, note.text);
  reader.scrollTop = 0;
}

async function add(save) {
  const { drug, event, day } = Object.fromEntries(new FormData(form));
  if (!evidence && !day) throw new Error("Select the sentence in a note, or give the date.");
  await save({ patient_id: patient.patient_id, drug, event, evidence, day: day || null });
  dialog.close();
}
