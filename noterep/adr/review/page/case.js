// The open case: its heading, the reviewer's assessment, and how its notes and its answers work together.

import * as answers from "./answers.js";
import { button, byId, counted, dayOf, element, fill, span, statusName, statusPill, withMinus } from "./dom.js";
import * as notes from "./notes.js";
import { ask } from "./server.js";

export const STATUS_OF = { confirm: "confirmed", dismiss: "dismissed", duplicate: "duplicate", reopen: "new" };

const form = byId("assessment");
const { comment } = form.elements;
const menus = form.querySelectorAll("select");
let view = null;
let question = null; // the number of the one that keys and selections apply to
let app;

export const current = () => view;
export const hasUnsavedComment = () => view !== null && comment.value !== (view.comment ?? "").replace(/\r\n?/g, "\n");
export const saveComment = () =>
  hasUnsavedComment() && app.save({ comment: comment.value || null }, "Saved the comment");

/** `act` runs what the reviewer asked for in its turn, `save` records a change to this case, `open` opens another. */
export function start(given) {
  app = given;
  answers.start({
    choose: (number) => app.act(() => choose(number === question ? null : number)),
    answer: (number, value) => app.act(() => choose(number).then(() => answer(value))),
    dropEvidence: (number) => app.act(() => correct(number, { evidence: null }, "evidence")),
  });
  notes.start(app.act, (evidence) => app.act(() => question && correct(question, { evidence }, "evidence")));
  comment.addEventListener("blur", () => app.act(saveComment));
  for (const menu of menus) {
    menu.addEventListener("change", () => {
      const change = { [menu.name]: menu.value || null };
      menu.blur(); // or else the next key would choose again
      app.act(() => app.save(change, `Saved the ${menu.name}`)).then(() => view && drawMenu(menu));
    });
  }
}

const drawMenu = (menu) => (menu.value = view[menu.name] ?? "");

export async function load(caseId) {
  const loaded = await ask("case", { case_id: caseId });
  const isAnother = loaded.case_id !== view?.case_id;
  const keepsComment = !isAnother && hasUnsavedComment();
  view = loaded;
  if (isAnother) question = null;
  byId("queue").hidden = true;
  byId("case").hidden = false;
  drawHeading();
  answers.draw(view, question);
  menus.forEach(drawMenu);
  if (!keepsComment) comment.value = view.comment ?? "";
  fill(byId("related"), others(), history());
  if (isAnother) byId("assessment-pane").scrollTop = 0;
  await notes.update(view);
}

/** Goes back to the queue, and leaves nothing of the patient in the page. */
export function close() {
  view = null;
  byId("case").hidden = true;
  byId("queue").hidden = false;
  notes.clear();
  answers.clear();
  form.reset();
  for (const id of ["case-name", "case-facts", "case-banner", "related", "note-hint"]) fill(byId(id));
}

export const chosenQuestion = () => question;

export function choose(number) {
  question = number;
  answers.draw(view, question);
  return notes.showEvidence(question);
}

/** Chooses a question by its key. Words that were selected while none was chosen become its evidence. */
export async function chooseByKey(number) {
  const evidence = notes.selection();
  if (evidence) await correct(number, { evidence }, "evidence");
  return choose(number);
}

/** Answers the chosen question. Its evidence stays, unless the answer is "unknown". */
export function answer(value) {
  if (question)
    return correct(question, value === "unknown" ? { answer: value, evidence: null } : { answer: value }, "answer");
}

function correct(number, change, what) {
  const { answer, evidence } = view.answers[number - 1];
  return app.save(
    { answers: { [number]: { answer, evidence, ...change } } },
    `Saved the ${what} for question ${number}`,
  );
}

function drawHeading() {
  fill(byId("case-name"), span("drug", view.drug), span("arrow", " → "), span("event", view.event), statusPill(view));
  const facts = [
    `Patient ${view.patient_id}`,
    view.drug_class,
    view.past && "a past reaction",
    view.linked && "linked by timing: no note states it",
    view.added ? "added by a reviewer" : !view.found && "no longer found in the notes",
    view.reviewer && `${view.reviewer}, ${view.decided_at}`,
  ];
  byId("case-facts").textContent = byId("case-facts").title = facts.filter(Boolean).join(" · ");
  const control = (action) => document.querySelector(`[data-action=${action}]`);
  for (const [action, status] of Object.entries(STATUS_OF)) control(action).disabled = view.status === status;
  control("reopen").hidden = view.status === "new" || !view.found;
  control("confirm").classList.toggle("primary", view.status === "new");
  control("next").classList.toggle("primary", view.status !== "new");
  const banner = byId("case-banner");
  banner.hidden = !view.reopened_from;
  const added = view.notes.filter((note) => note.is_new);
  const was = view.reopened_from === "duplicate" ? "marked as a duplicate" : view.reopened_from;
  banner.textContent = `This case was ${was}, and has reopened for new evidence in ${counted(added.length, "note")}: ${added.map(notes.describe).join("; ")}.`;
}

function others() {
  const line = (other) =>
    element(
      "li",
      {},
      button(
        { className: "plain", onclick: () => app.act(() => app.open(other.case_id)) },
        `${other.drug} → ${other.event}`,
      ),
      span("quiet", dayOf(other.first_time)),
      statusPill(other),
    );
  return (
    view.others.length > 0 && [element("h3", {}, "The patient's other cases"), element("ul", {}, view.others.map(line))]
  );
}

function history() {
  const line = ({ reviewer, decided_at, status, total, undoes }) =>
    element(
      "li",
      {},
      span("", `${reviewer}: ${undoes ? "back to " : ""}${statusName(status)}, total ${withMinus(total)}`),
      span("quiet", decided_at),
    );
  return (
    view.history.length > 0 && [element("h3", {}, "Decisions"), element("ul", {}, view.history.toReversed().map(line))]
  );
}
