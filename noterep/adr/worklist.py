"""Lays the first stage's, the model's and people's answers over each other, for each pair in each note."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import pyarrow as pa

from noterep.adr.entries import MODEL, REVIEWER, RULES
from noterep.adr.knowledge import Knowledge
from noterep.adr.overlay import Row
from noterep.adr.reviews import Answer, Given, score_of
from noterep.adr.scale import IS_REACTION, QUESTIONS, UNKNOWN, YES
from noterep.adr.tables import ANSWER_PARTS, REACTIONS, WORKLIST
from noterep.core.arrays import in_microseconds, slices

_ANSWERS = pa.list_(
    pa.struct(
        {"question": pa.int32()}
        | {"answer": pa.string()}
        | {name[1:]: kind for name, kind in ANSWER_PARTS.items() if name}
    )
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
_ROWS_AT_ONCE = 10_000


def answered_pairs(
    reactions: pa.Table, readings: pa.Table, given: Sequence[Given], knowledge: Knowledge
) -> pa.Table:
    """Gives each pair that was found, and each other one that a reviewer has answered for, with its answers."""
    of_note: dict[str, list[Given]] = defaultdict(list)
    for each in sorted(given, key=lambda each: knowledge.specificity(each.drug, each.event)):
        of_note[each.note["note_id"]].append(each)
    read = {tuple(row[name] for name in _KEY): row for row in readings.drop_columns("note_time").to_pylist()}
    pairs = pa.concat_tables([reactions, _only_answered(reactions, of_note, knowledge)])
    parts = (
        [
            _answered(
                pair,
                read.get(tuple(pair[name] for name in _KEY)),
                of_note.get(pair["note_id"], ()),
                knowledge,
            )
            for pair in in_microseconds(some).to_pylist()
        ]
        for some in slices(pairs, _ROWS_AT_ONCE)
    )
    return pa.concat_tables([PAIRS.empty_table(), *(pa.Table.from_pylist(rows, PAIRS) for rows in parts)])


def _only_answered(reactions: pa.Table, of_note: Mapping[str, list[Given]], knowledge: Knowledge) -> pa.Table:
    found = defaultdict(list)
    for version, drug, event in zip(*reactions.select(_KEY).to_pydict().values(), strict=True):
        found[version].append((drug, event))
    rows = [
        each.note | {"drug": each.drug, "event": each.event}
        for given in of_note.values()
        for each in given
        if each.drug
        and each.event
        and not any(_is_about(each, *pair, knowledge) for pair in found[each.note["version"]])
    ]
    return pa.Table.from_pylist(rows, reactions.schema)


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


def worklist_rows(pairs: pa.Table, causality_model: str | None) -> Iterator[pa.Table]:
    """Spreads the pairs' answers over the worklist's columns, and adds them up."""
    for some in slices(pairs, _ROWS_AT_ONCE):
        rows = [_spread(pair, causality_model) for pair in in_microseconds(some).to_pylist()]
        yield pa.Table.from_pylist(rows, WORKLIST.schema)


def _spread(pair: Row, causality_model: str | None) -> Row:
    answers = {each["question"]: Answer(each["answer"]) for each in pair["answers"]}
    row = pair | asdict(score_of(answers)) | {f"q{number}": UNKNOWN for number in QUESTIONS}
    if all(answer.value == UNKNOWN for answer in answers.values()):
        row["category"] = None
    for each in pair["answers"]:
        row |= {f"q{each['question']}{part}": each[part[1:] or "answer"] for part in ANSWER_PARTS}
    category = causality_model and pair["causality_category"]
    return row | {"causality_category": category, "causality_model": category and causality_model}
