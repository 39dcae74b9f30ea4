// The line that says what was saved, or what went wrong.

import { byId, fill } from "./dom.js";

const SECONDS_SHOWN = 6;
let timer;

export function tell(...content) {
  show("notice", content);
  timer = setTimeout(hideNotice, SECONDS_SHOWN * 1000);
}

/** Shows a problem, which stays until the reviewer does something else. */
export function warn(...content) {
  show("notice bad", content);
}

export function hideNotice() {
  byId("notice").hidden = true;
}

function show(className, content) {
  clearTimeout(timer);
  fill(Object.assign(byId("notice"), { className, hidden: false }), content);
}
