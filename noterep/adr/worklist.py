"""From notes to readings, which the engine's tasks make, and from readings and people's answers to the worklist."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from noterep.adr.entries import CONFIG, MODEL, REVIEWER
from noterep.adr.marking import PairFinder
from noterep.adr.reviews import Answer, Answers, Given, known_answers, score_of
from noterep.adr.scale import QUESTIONS, UNKNOWN
from noterep.adr.settings import Adr, covers
from noterep.adr.tables import ANSWER_PARTS, READINGS, WORKLIST
from noterep.core.arrays import with_columns

if TYPE_CHECKING:
    from noterep.adr.causality import Causality
    from noterep.adr.relevance import Reader

Row = dict[str, Any]
_ROWS_AT_ONCE = 10_000


def with_pairs(notes: pa.Table, finder: PairFinder) -> pa.Table:
    """Gives a row for each pair of a drug and an event in each note."""
    found = list(finder.pairs(notes["text"]))
    positions, drugs, events = zip(*found, strict=True) if found else ((), (), ())
    return with_columns(
        notes.take(pa.array(positions, pa.int64())),
        drug=pa.array(drugs, pa.string()),
        event=pa.array(events, pa.string()),
    )


@dataclass(frozen=True)
class Assessor:
    finder: PairFinder
    reader: "Reader"
    causality: "Causality | None"

    def with_readings(self, pairs: pa.Table) -> pa.Table:
        cases = self.finder.cases(
            list(zip(*pairs.select(["text", "drug", "event"]).to_pydict().values(), strict=True))
        )
        readings = self.reader.read(cases)
        answers = [
            [
                (number, answer.value, *_first_span(answer), answer.confidence)
                for number, answer in reading.answers.items()
            ]
            for reading in readings
        ]
        pairs = with_columns(pairs, answers=pa.array(answers, READINGS.schema.field("answers").type))
        if self.causality is None:
            return pairs
        texts = [reading.retrieved(case) for case, reading in zip(cases, readings, strict=True)]
        return with_columns(pairs, causality_category=self.causality.predict(texts)[self.causality.best])


def assemble(
    readings: pa.Table, given: Sequence[Given], settings: Adr, causality_model: str | None
) -> Iterator[pa.Table]:
    """Makes the worklist: each pair that was found, and each other one that a reviewer has answered for."""
    of_note: dict[str, list[Given]] = defaultdict(list)
    for each in sorted(given, key=Given.precedence):
        of_note[each.note["note_id"]].append(each)
    added = _only_answered(readings, of_note)
    yield WORKLIST.schema.empty_table()
    for batch in pa.concat_tables([readings.select(READINGS.schema.names), added]).to_batches(_ROWS_AT_ONCE):
        rows = [
            _row(row, of_note.get(row["note_id"], ()), settings, causality_model) for row in batch.to_pylist()
        ]
        yield pa.Table.from_pylist(rows, WORKLIST.schema)


def _only_answered(readings: pa.Table, of_note: Mapping[str, list[Given]]) -> pa.Table:
    found = defaultdict(list)
    for note_id, drug, event in zip(
        *readings.select(["note_id", "drug", "event"]).to_pydict().values(), strict=True
    ):
        found[note_id].append((drug, event))
    rows = [
        each.note | {"drug": each.drug, "event": each.event}
        for note_id, given in of_note.items()
        for each in given
        if each.drug and each.event and not any(_is_about(each, *pair) for pair in found[note_id])
    ]
    return pa.Table.from_pylist(rows, READINGS.schema)


def _is_about(given: Given, drug: str, event: str) -> bool:
    return covers(given.drug, drug) and covers(given.event, event)


def _row(reading: Row, given: Sequence[Given], settings: Adr, causality_model: str | None) -> Row:
    drug, event = reading["drug"], reading["event"]
    guessed = {
        each["question"]: Answer(
            each["answer"],
            () if each["start"] is None else ((each["start"], each["end"]),),
            each["confidence"],
        )
        for each in reading["answers"] or ()
    }
    layers = [(MODEL, guessed), (CONFIG, known_answers(settings, drug, event))]
    layers += [(REVIEWER, each.answers) for each in given if _is_about(each, drug, event)]
    answers: Answers = {number: answer for _, layer in layers for number, answer in layer.items()}
    sources = {number: source for source, layer in layers for number in layer}
    row = reading | asdict(score_of(answers)) | {f"q{number}": UNKNOWN for number in QUESTIONS}
    for number, answer in answers.items():
        parts = (answer.value, *_first_span(answer), answer.confidence, sources[number])
        row |= {f"q{number}{name}": part for name, part in zip(ANSWER_PARTS, parts, strict=True)}
    category = causality_model and reading["causality_category"]
    return row | {"causality_category": category, "causality_model": category and causality_model}


def _first_span(answer: Answer) -> tuple[int | None, int | None]:
    return answer.spans[0] if answer.spans else (None, None)
