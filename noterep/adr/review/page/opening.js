// Asks for the top of the queue while the rest of the page is still loading.

import { ask } from "./server.js";

export const ROWS_AT_ONCE = 25; // a little more than a laptop shows
export const firstReply = ask("queue", { limit: ROWS_AT_ONCE });
