// Ties the page together: what each key and button does, one thing at a time, and keeping up with the warehouse.

import * as adding from "./adding.js";
import * as openCase from "./case.js";
import * as decisions from "./decisions.js";
import { byId, element, fill, span } from "./dom.js";
import * as notes from "./notes.js";
import { hideNotice, tell, warn } from "./notice.js";
import * as queue from "./queue.js";
import { ask } from "./server.js";

const PULSE_SECONDS = 3;
const DONE = { confirmed: "Confirmed", dismissed: "Dismissed", duplicate: "Marked as a duplicate", new: "Reopened" };

const ACTIONS = {
  ...Object.fromEntries(Object.entries(openCase.STATUS_OF).map(([name, status]) => [name, () => setStatus(status)])),
  undo,
  next: () => move(1),
  previous: () => move(-1),
  open: () => queue.selected() && open(queue.selected().case_id),
  back,
  leave: () => (openCase.chosenQuestion() ? openCase.choose(null) : back()),
  add: () => adding.open(openCase.current()?.patient_id),
  rename: decisions.askName,
  earlierNote: () => notes.turn(-1),
  laterNote: () => notes.turn(1),
  ...Object.fromEntries(["yes", "no", "unknown"].map((answer) => [answer, () => openCase.answer(answer)])),
  ...Object.fromEntries(
    [..."1234567890"].map((key, place) => [`question${key}`, () => openCase.chooseByKey(place + 1)]),
  ),
};

// Each line has the keys as they are shown, what they do, and each key's action.
const DECIDING = [
  ["C", "confirm", { c: "confirm" }],
  ["D", "dismiss", { d: "dismiss" }],
  ["X", "duplicate", { x: "duplicate", o: "reopen", a: "add" }],
  ["U", "undo", { u: "undo" }],
];
const QUEUE_KEYS = [
  ["↑ ↓", "move", { arrowup: "previous", k: "previous", arrowdown: "next", j: "next" }],
  ["Enter", "open", { enter: "open" }],
  ...DECIDING,
  ["/", "search", {}],
];
const CASE_KEYS = [
  ...DECIDING,
  ["1 … 0", "question", Object.fromEntries([..."1234567890"].map((key) => [key, `question${key}`]))],
  ["Y N ?", "answer", { y: "yes", n: "no", "?": "unknown" }],
  ["← →", "note", { arrowleft: "earlierNote", arrowright: "laterNote" }],
  ["K J", "previous, next case", { k: "previous", j: "next", enter: "next" }],
  ["Esc", "back", { escape: "leave" }],
];

let turn = Promise.resolve();
let failures = 0;
let casesClosed = 0; // while they were open, so that the next one took their place
let shownRun = null;

/** Runs some work after all that was asked for earlier, unless that fails. */
function act(work) {
  const before = failures;
  turn = turn
    .then(() => before === failures && work())
    .catch(recover)
    .finally(drawKeys);
  return turn;
}

async function recover(error) {
  failures += 1;
  warn(error.message);
  if (error instanceof decisions.OvertakenError || error.isGone) await refresh().catch(() => {});
}

/** Reads the queue and the open case again. It closes a case that is gone. */
async function refresh() {
  await queue.load();
  const view = openCase.current();
  if (!view) return;
  await openCase.load(view.case_id).catch((error) => {
    if (!error.isGone) throw error;
    openCase.close();
    warn("The case that was open is no longer in the warehouse.");
  });
}

async function open(caseId) {
  await openCase.load(caseId);
  queue.select(caseId);
}

function back() {
  openCase.close();
  queue.select(queue.selected()?.case_id);
}

async function move(step) {
  const view = openCase.current();
  const selectedId = queue.selected()?.case_id;
  // When the open case has left the queue, the selection has already moved on.
  const caseId = view && step > 0 && selectedId !== view.case_id ? selectedId : await queue.neighbour(step);
  if (!view) return queue.select(caseId);
  return caseId ? open(caseId) : back();
}

/** Records a change to the open case, or else to the selected one. */
async function save(change, said) {
  await decisions.decide(openCase.current() ?? queue.selected(), change).catch((error) => {
    error.message = `${error.isOffline ? "This may not have been saved" : "Not saved"}. ${error.message}`;
    throw error;
  });
  tell(`${said}. `, element("button", { type: "button", onclick: () => act(undo) }, "Undo ", element("kbd", {}, "U")));
}

async function setStatus(status) {
  const target = openCase.current() ?? queue.selected();
  if (!target || target.status === status || (status === "new" && !target.found)) return;
  await save({ status }, `${DONE[status]}: ${target.drug} → ${target.event}`);
  await queue.load();
  // A confirmed case comes into sight or stays there, for its answers to be checked.
  if (["confirmed", "new"].includes(status)) return open(target.case_id);
  if (openCase.current()) {
    await move(1);
    casesClosed += 1;
  }
}

async function undo() {
  const caseId = await decisions.undo();
  if (!caseId) return tell("There is nothing to undo.");
  tell("Undone.");
  await queue.load();
  queue.select(caseId);
  if (openCase.current()) await open(caseId).catch((error) => (error.isGone ? back() : Promise.reject(error)));
}

async function add(missed) {
  const caseId = await decisions.add(missed);
  tell("Added the case. Its answers can now be filled in.");
  act(() => queue.load().then(() => open(caseId)));
}

/** Shows each run that a job publishes, since it may have brought new cases or erased a patient. */
async function keepUp() {
  const { run } = await ask("pulse").catch(() => ({ run: shownRun }));
  if (run !== shownRun) {
    await act(async () => {
      const before = openCase.current();
      hideNotice("good");
      await Promise.all([refresh(), adding.recheck()]);
      shownRun = run;
      const now = openCase.current();
      if (now && now.decision_id !== before.decision_id)
        throw new Error(`${now.reviewer} has changed this case meanwhile.`);
    });
  }
  setTimeout(keepUp, PULSE_SECONDS * 1000);
}

const keysNow = () => (openCase.current() ? CASE_KEYS : QUEUE_KEYS);

function drawKeys() {
  const keycap = (key) => (key === "…" ? key : element("kbd", {}, key));
  fill(
    byId("keys"),
    keysNow().map(([shown, meaning]) => span("", shown.split(" ").map(keycap), ` ${meaning}`)),
  );
}

const actionOf = (key, keys) => keys.map(([, , actions]) => actions[key]).find(Boolean);

/** Does an action in its turn. A key that was pressed twice does not decide on a case that was not yet in sight. */
function perform(nameByThen) {
  const before = casesClosed;
  act(async () => {
    const name = nameByThen();
    if (name in openCase.STATUS_OF && before !== casesClosed) return;
    hideNotice("bad");
    await openCase.saveComment(); // in case that failed when its field was left
    await ACTIONS[name]?.();
  });
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const key = event.key.toLowerCase();
  const focused = event.target.checkVisibility() ? event.target : document.body; // a dialog may just have closed
  if (focused.matches("input, select, textarea")) return key === "escape" && focused.blur();
  if ((key === "enter" && focused.matches("button")) || (event.shiftKey && key.startsWith("arrow"))) return;
  if (key === "/" && !openCase.current()) return queue.focusSearch(event); // at once, since typing follows
  const name = actionOf(key, keysNow());
  if (name) event.preventDefault();
  if (event.repeat && (openCase.current() || !["next", "previous"].includes(name))) return;
  // By its turn a case may have opened or closed, and the key then has that view's meaning.
  if (actionOf(key, [...QUEUE_KEYS, ...CASE_KEYS])) perform(() => actionOf(key, keysNow()));
});

addEventListener("click", ({ target, detail }) => {
  const pressed = target.closest("button");
  if (detail > 0) pressed?.blur(); // or else Enter would press it again
  if (pressed?.dataset.action) perform(() => pressed.dataset.action);
});

addEventListener("beforeunload", (event) => openCase.hasUnsavedComment() && event.preventDefault());

decisions.start();
queue.start(act, open);
openCase.start({ act, open, save: (change, said) => save(change, said).then(refresh) });
adding.start(add);
act(async () => (shownRun = await queue.load({ isFirst: true }))).then(keepUp);
