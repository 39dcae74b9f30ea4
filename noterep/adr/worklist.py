"""Lays the first stage's, the model's and people's answers over each other, for each pair in each note."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from operator import itemgetter

import pyarrow as pa

from noterep.adr.entries import MODEL, REVIEWER, RULES
from noterep.adr.knowledge import Knowledge
from noterep.adr.overlay import Row
from noterep.adr.reviews import Answer, Given, score_of
from noterep.adr.scale import IS_REACTION, QUESTIONS, UNKNOWN, YES
from noterep.adr.tables import ANSWER_PARTS, REACTIONS, WORKLIST
from noterep.core.arrays import in_microseconds, slices

_ANSWERS = pa.list_(
    pa.struct({"question": pa.int32()} | {part[1:] or "answer": kind for part, kind in ANSWER_PARTS.items()})
)
# A pair that only a reviewer has answered for has no `confidence`.
PAIRS = pa.schema(
    [
        *(field for field in REACTIONS.schema if field.name != "answers"),
        ("answers", _ANSWERS),
        ("causality_category", pa.string()),
    ]
)
_KEY = ("version", "drug", "event")
_KEY_OF = itemgetter(*_KEY)
_ROWS_AT_ONCE = 10_000


def answered_pairs(
    reactions: pa.Table, readings: pa.Table, given: Sequence[Given], knowledge: Knowledge
) -> pa.Table:
    """Gives each pair that was found, and each other one that a reviewer has answered for, with its answers."""
    of_note: dict[str, list[Given]] = defaultdict(list)
    for each in sorted(given, key=lambda each: knowledge.specificity(each.drug, each.event)):
        of_note[each.note["note_id"]].append(each)
    read = {_KEY_OF(row): row for row in in_microseconds(readings).to_pylist()}
    return _row_by_row(
        pa.concat_tables([reactions, _only_answered(reactions, of_note, knowledge)]),
        lambda pair: _answered(pair, read.get(_KEY_OF(pair)), of_note.get(pair["note_id"], ()), knowledge),
        PAIRS,
    )


def _only_answered(reactions: pa.Table, of_note: Mapping[str, list[Given]], knowledge: Knowledge) -> pa.Table:
    found = defaultdict(list)
    for version, drug, event in zip(*reactions.select(_KEY).to_pydict().values(), strict=True):
        found[version].append((drug, event))
    rows = {
        (note_id, each.drug, each.event): each.note | {"drug": each.drug, "event": each.event}
        for note_id, given in of_note.items()
        for each in given
        if each.drug
        and each.event
        and not any(_is_about(each, *pair, knowledge) for pair in found[each.note["version"]])
    }
    return pa.Table.from_pylist(list(rows.values()), reactions.schema)


def _is_about(given: Given, drug: str, event: str, knowledge: Knowledge) -> bool:
    return knowledge.covers(given.drug, drug) and knowledge.covers(given.event, event)


def _answered(pair: Row, reading: Row | None, given: Sequence[Given], knowledge: Knowledge) -> Row:
    drug, event = pair["drug"], pair["event"]
    answers = {each["question"]: each | {"source": RULES} for each in pair["answers"] or ()}
    if reading:
        answers |= {each["question"]: each | {"source": MODEL} for each in reading["answers"] or ()}
        pair["causality_category"] = reading["causality_category"]
        if suspicion := answers.pop(IS_REACTION, None):
            pair["confidence"] = suspicion["confidence"]
    if source := knowledge.known_by(drug, event):
        answers[1] = _row(1, Answer(YES), source)
    for each in given:
        if _is_about(each, drug, event, knowledge):
            is_of_version = each.note["version"] == pair["version"]  # or else the evidence lies elsewhere
            answers |= {
                number: _row(number, answer if is_of_version else Answer(answer.value), REVIEWER)
                for number, answer in each.answers.items()
            }
    return pair | {"answers": list(answers.values())}


def _row(question: int, answer: Answer, source: str) -> Row:
    start, end = answer.first_span
    return {
        "question": question,
        "answer": answer.value,
        "start": start,
        "end": end,
        "confidence": answer.confidence,
        "source": source,
    }


def worklist_of(pairs: pa.Table, causality_model: str | None) -> pa.Table:
    """Spreads the pairs' answers over the worklist's columns, and adds them up."""
    return _row_by_row(pairs, lambda pair: _spread(pair, causality_model), WORKLIST.schema)


def _row_by_row(rows: pa.Table, change: Callable[[Row], Row], schema: pa.Schema) -> pa.Table:
    parts = (list(map(change, in_microseconds(some).to_pylist())) for some in slices(rows, _ROWS_AT_ONCE))
    return pa.concat_tables([schema.empty_table(), *(pa.Table.from_pylist(part, schema) for part in parts)])


def _spread(pair: Row, causality_model: str | None) -> Row:
    answers = {each["question"]: Answer(each["answer"]) for each in pair["answers"]}
    row = pair | asdict(score_of(answers)) | {f"q{number}": UNKNOWN for number in QUESTIONS}
    if all(answer.value == UNKNOWN for answer in answers.values()):
        row["category"] = None
    for each in pair["answers"]:
        row |= {f"q{each['question']}{part}": each[part[1:] or "answer"] for part in ANSWER_PARTS}
    category = causality_model and pair["causality_category"]
    return row | {"causality_category": category, "causality_model": category and causality_model}
