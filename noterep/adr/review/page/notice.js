// The line that says what was saved, or what went wrong.

import { byId, fill } from "./dom.js";

const SECONDS_SHOWN = 6;
let timer;

export function tell(...content) {
  show("notice good", content);
  timer = setTimeout(hideNotice, SECONDS_SHOWN * 1000, "good");
}

/** Shows a problem, which stays until the reviewer does something else. */
export function warn(...content) {
  show("notice bad", content);
}

/** Takes the line away if it is of this kind, "good" or "bad". */
export function hideNotice(kind) {
  const notice = byId("notice");
  if (notice.classList.contains(kind)) fill(Object.assign(notice, { hidden: true }));
}

function show(className, content) {
  clearTimeout(timer);
  fill(Object.assign(byId("notice"), { className, hidden: false }), content);
}
