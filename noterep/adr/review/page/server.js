// Asks the server, and says so on the page while it does not answer.

import { byId } from "./dom.js";

const STOPPED = "The server does not answer, so nothing can be saved. All that was shown as saved is safe.";
const RESTARTED = "The server has been started again. Open the new address that it printed.";

export class ServerError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.isGone = status === 410; // the case, note or patient is no longer in the warehouse
    this.isOffline = status === 0;
  }
}

export async function ask(name, body = {}) {
  let response, reply;
  try {
    response = await fetch(new URL(`api/${name}`, import.meta.url), { method: "POST", body: JSON.stringify(body) });
    reply = await response.text();
  } catch {
    throw offline(STOPPED);
  }
  if (response.status === 403) throw offline(RESTARTED);
  byId("offline").hidden = true;
  if (response.ok) return JSON.parse(reply);
  const isExplained = response.headers.get("Content-Type") === "application/json";
  throw new ServerError(isExplained ? JSON.parse(reply).error : "The server refused that.", response.status);
}

function offline(message) {
  Object.assign(byId("offline"), { textContent: message, hidden: false });
  return new ServerError("The server cannot be reached.");
}
