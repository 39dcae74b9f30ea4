// The ten answers and their score. The server adds them up, so this page knows nothing of the scale.

import { button, byId, element, fill, score, span, withMinus } from "./dom.js";

const LABELS = { yes: "Yes", no: "No", unknown: "?" };
let rows = [];
let handlers;

/** Each handler is called with a question's number: `choose`, `answer` (with the answer too) and `dropEvidence`. */
export function start(given) {
  handlers = given;
}

/** Fills the rows in. They are made only once, so that a click that is under way finds its button still there. */
export function draw(view, chosen) {
  if (!rows.length) {
    rows = view.answers.map(({ number }) => makeRow(number));
    fill(
      byId("answers"),
      rows.map(({ item }) => item),
    );
  }
  view.answers.forEach((answer, place) => {
    const row = rows[place];
    row.item.className = answer.answer;
    row.item.ariaCurrent = answer.number === chosen;
    const source = answer.source && span(answer.source === "reviewer" ? "tag own" : "tag", answer.source);
    fill(row.question, answer.question, !answer.quote && source);
    row.points.textContent = answer.points > 0 ? `+${answer.points}` : withMinus(answer.points || "");
    for (const each of row.buttons) each.ariaPressed = each.value === answer.answer;
    row.basis.hidden = !answer.quote;
    fill(row.quote, answer.quote && source, answer.quote);
    row.quote.title = answer.quote?.replace(/\s+/g, " ") ?? "";
  });
  rows[chosen - 1]?.item.scrollIntoView({ block: "nearest" });
  const range = view.lowest < view.highest && `could be ${withMinus(view.lowest)} to ${withMinus(view.highest)}`;
  fill(byId("score"), span("quiet", range), score(view));
}

export function clear() {
  rows = [];
  fill(byId("answers"));
}

function makeRow(number) {
  const only = (handle) => (event) => {
    event.stopPropagation();
    handle();
  };
  const buttons = Object.entries(LABELS).map(([value, label]) =>
    button(
      {
        value,
        title: value,
        ariaLabel: `Question ${number}: ${value}`,
        onclick: only(() => handlers.answer(number, value)),
      },
      label,
    ),
  );
  const drop = button(
    { className: "plain drop", title: "Remove the evidence", onclick: only(() => handlers.dropEvidence(number)) },
    "×",
  );
  const [question, points, quote] = [span("question"), span("points"), span("quote")];
  const basis = span("basis", quote, drop);
  const item = element(
    "li",
    { onclick: () => handlers.choose(number) },
    span("number", String(number)),
    question,
    span("choices", buttons),
    points,
    basis,
  );
  return { item, question, points, quote, basis, buttons };
}
