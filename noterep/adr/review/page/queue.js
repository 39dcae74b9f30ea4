// The queue: its filters, its rows and the one that is selected.

import { byId, count, counted, dayOf, element, fill, score, span, statusName, statusPill } from "./dom.js";
import { firstReply, ROWS_AT_ONCE } from "./opening.js";
import { ask } from "./server.js";
import { marked } from "./text.js";

const TYPING_PAUSE = 150; // milliseconds
const LEAD_IN = 24; // the characters that a line keeps before the drug or the event, whichever comes first
const FITS = 80; // about as many characters as a line shows
const UNFILTERED = { search: "", drug: "", drug_class: "", event: "", since: "", until: "", status: "new" };

const filters = byId("filters");
let reply = { rows: [], matches: 0 };
let limit = ROWS_AT_ONCE;
let selectedId = null;
let endWatcher;

export const selected = () => reply.rows.find((row) => row.case_id === selectedId);

/** `act` runs what the reviewer asked for in its turn, and `open` opens a case. */
export function start(act, open) {
  let typing;
  function search() {
    clearTimeout(typing);
    act(() => load({ fromTop: true }));
  }
  function leave(field) {
    field.blur();
    search(); // now, so that the next key applies to what is found
  }
  filters.addEventListener("input", ({ target }) => {
    clearTimeout(typing);
    typing = setTimeout(search, TYPING_PAUSE);
    if (target.matches("select")) leave(target); // or else the next key would choose again
  });
  filters.addEventListener("keydown", ({ key, target }) => key === "Enter" && target.matches("input") && leave(target));
  byId("clear-filters").addEventListener("click", () => {
    for (const [name, value] of Object.entries(UNFILTERED)) filters.elements[name].value = value;
    search();
  });
  byId("rows").addEventListener("click", ({ target }) => {
    const row = reply.rows[target.closest("tr").sectionRowIndex];
    act(() => open(row.case_id));
  });
  endWatcher = new IntersectionObserver(([end]) => end.isIntersecting && hasMore() && act(loadMore));
}

export function focusSearch(keyEvent) {
  keyEvent.preventDefault();
  filters.elements.search.focus();
  filters.elements.search.select();
}

/** Reads the queue again. If the selected case has left it, the one that came after it is selected. */
export async function load({ fromTop = false, isFirst = false } = {}) {
  if (fromTop) limit = ROWS_AT_ONCE;
  const following = fromTop ? [] : idsFromSelected(1);
  const asked = Object.fromEntries(new FormData(filters));
  const query = { ...asked, since: asked.since || null, until: asked.until || null, limit };
  reply = await (isFirst ? firstReply : ask("queue", query));
  const listed = new Set(reply.rows.map((row) => row.case_id));
  const fallback = following.length ? reply.rows.at(-1) : reply.rows[0];
  selectedId = following.find((id) => listed.has(id)) ?? fallback?.case_id;
  draw(Object.entries(UNFILTERED).some(([name, value]) => (asked[name] ?? "") !== value));
  if (fromTop) byId("list").scrollTop = 0;
  endWatcher.disconnect(); // it is asked anew, since on a tall screen the end may have stayed in sight
  endWatcher.observe(byId("list-end"));
  return reply.run;
}

/** Gives the id of the case after the selected one, or with a `step` of -1 before it. */
export async function neighbour(step) {
  if (step > 0 && idsFromSelected(step).length < 2 && hasMore()) await loadMore();
  return idsFromSelected(step)[1];
}

export function select(caseId) {
  if (reply.rows.some((row) => row.case_id === caseId)) selectedId = caseId;
  drawSelection()?.scrollIntoView({ block: "nearest" });
}

function idsFromSelected(step) {
  const ids = reply.rows.map((row) => row.case_id);
  if (step < 0) ids.reverse();
  return selected() ? ids.slice(ids.indexOf(selectedId)) : [];
}

const hasMore = () => reply.rows.length < Math.min(reply.matches, reply.most_rows);

function loadMore() {
  limit = Math.min(limit + ROWS_AT_ONCE, reply.most_rows);
  return load();
}

function draw(isFiltered) {
  const { rows, matches, totals, choices } = reply;
  fill(byId("rows"), rows.map(line));
  drawSelection();
  fill(
    byId("totals"),
    totals.map(([status, n]) => span("", element("b", {}, count(n)), ` ${statusName(status)}`)),
  );
  choices.status = totals.map(([status]) => [status, new Map(choices.status).get(status) ?? 0]);
  // Thousands of choices take longer to draw than the rows do, so the rows are painted first.
  requestAnimationFrame(() =>
    setTimeout(() => Object.entries(choices).forEach(([name, counts]) => drawChoices(filters.elements[name], counts))),
  );
  byId("clear-filters").disabled = !isFiltered;
  const narrow = hasMore() ? "" : ". Search or filter to see the others";
  const shown =
    rows.length < matches
      ? `The first ${count(rows.length)} of ${counted(matches, "case")}${narrow}`
      : counted(matches, "case");
  byId("list-end").textContent = matches ? shown : "";
  drawEmpty(matches ? null : whyEmpty(isFiltered));
}

function drawSelection() {
  const lines = [...byId("rows").rows];
  lines.forEach((each, place) => (each.ariaCurrent = reply.rows[place].case_id === selectedId));
  return lines.find((each) => each.ariaCurrent === "true");
}

function drawChoices(menu, counts) {
  const chosen = menu.value;
  const offered = !chosen || counts.some(([value]) => value === chosen) ? counts : [[chosen, 0], ...counts];
  const named = menu.name === "status" ? statusName : String;
  fill(
    menu,
    new Option("all", ""),
    offered.map(([value, n]) => new Option(`${named(value)} (${count(n)})`, value)),
  );
  menu.value = chosen;
}

function whyEmpty(isFiltered) {
  if (reply.totals.every(([, n]) => n === 0)) {
    return [
      "There are no cases yet",
      "They appear here once “noterep adr score” or the nightly refresh has found some.",
    ];
  }
  return isFiltered
    ? ["No case matches", "Try other words, or clear the filters."]
    : ["Every case has been reviewed", "New ones appear here after the next refresh. Status shows the closed ones."];
}

function drawEmpty(lines) {
  const empty = byId("empty");
  empty.hidden = !lines;
  lines?.forEach((words, place) => (empty.children[place].textContent = words));
}

function line(row) {
  const cell = (properties, ...children) => element("td", properties, ...children);
  const tags = [row.past && "past", row.linked && "by timing", row.added && "added"].filter(Boolean);
  return element(
    "tr",
    {},
    cell({ className: "drug", title: row.drug }, row.drug),
    cell({ className: "event", title: row.event }, row.event),
    cell(
      { className: "quote", title: row.sentence.replace(/\s+/g, " ") },
      tags.map((tag) => span("tag", tag)),
      quotation(row),
    ),
    cell({}, score(row)),
    cell({ title: row.patient_id }, row.patient_id),
    cell({ className: "quiet" }, dayOf(row.first_time)),
    cell({ title: row.reviewer ?? "" }, statusPill(row)),
  );
}

/** Gives a row's sentence, without its first words if the drug and the event would otherwise be out of sight. */
function quotation({ sentence, marks }) {
  if (!marks.some(({ end }) => end > FITS)) return marked(sentence, marks);
  const characters = Array.from(sentence);
  const first = Math.min(...marks.map(({ start }) => start));
  const cut = first > LEAD_IN ? characters.slice(0, first - LEAD_IN).findLastIndex((each) => /\s/.test(each)) + 1 : 0;
  const moved = marks.map(({ kind, start, end }) => ({ kind, start: start - cut, end: end - cut }));
  return [cut > 0 && "… ", marked(characters.slice(cut).join(""), moved)];
}
