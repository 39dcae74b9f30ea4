// Sends decisions under the reviewer's name, and remembers them so that they can be undone.

import { byId, statusName } from "./dom.js";
import { ask } from "./server.js";

const dialog = byId("name-dialog");
const undoable = []; // this page's decisions, the newest last
const ownLatest = new Map(); // of each case, this page's last decision
let reviewer = sessionStorage.getItem("reviewer"); // so that reloading the page does not ask again

export class OvertakenError extends Error {}

export function start() {
  const form = dialog.querySelector("form");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    reviewer = form.elements.reviewer.value.trim();
    sessionStorage.setItem("reviewer", reviewer);
    undoable.length = 0;
    dialog.close();
    showName();
  });
  dialog.addEventListener("close", showName);
  showName();
}

export function askName() {
  dialog.querySelector("input").value = reviewer ?? "";
  if (!dialog.open) dialog.showModal();
}

function showName() {
  byId("reviewer").textContent = reviewer;
  if (!reviewer) askName();
}

/** Changes a case, given as the reviewer sees it. It returns once the decision is on the server's disk. */
export async function decide({ case_id, decision_id, note_ids }, change) {
  undoable.push(await send({ case_id, follows: decision_id, seen_note_ids: note_ids, ...change }));
}

/** Adds a missed case, and gives its id. */
export async function add(missed) {
  undoable.push(await send({ missed }));
  return undoable.at(-1).case_id;
}

/** Takes back the newest decision that has not been undone, and gives its case's id, or null if there is none. */
export async function undo() {
  const last = undoable.pop();
  if (!last) return null;
  try {
    await send({ case_id: last.case_id, undoes: last.decision_id, follows: ownLatest.get(last.case_id) });
  } catch (error) {
    if (error.isOffline) undoable.push(last);
    throw error;
  }
  return last.case_id;
}

async function send(decision) {
  const decision_id = crypto.randomUUID();
  const { case_id, overtaken } = await ask("decide", { ...decision, reviewer, decision_id });
  if (overtaken) {
    const { reviewer: other, decided_at, status } = await ask("case", { case_id: decision.case_id });
    throw new OvertakenError(
      `${other} changed this case first, at ${decided_at.slice(-5)}, and it is now ${statusName(status)}.`,
    );
  }
  // An undo that would cross somebody else's decision must fail, however often this page has decided since.
  if (ownLatest.get(case_id) !== decision.follows) forget(case_id);
  ownLatest.set(case_id, decision_id);
  return { case_id, decision_id };
}

function forget(caseId) {
  undoable.splice(0, Infinity, ...undoable.filter(({ case_id }) => case_id !== caseId));
}
