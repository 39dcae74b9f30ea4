"""What the finder gives: reactions, as Python objects and as Arrow, and sightings of drugs and events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from noterep.adr.spans import Span

# Question 1 is answered from a table, so it has no span.
ANSWER = pa.struct({"question": pa.int8(), "answer": pa.string(), "start": pa.int32(), "end": pa.int32()})
REACTIONS = pa.schema(
    {
        "row": pa.int64(),  # the text's place in the batch
        "drug": pa.string(),
        "event": pa.string(),
        "drug_start": pa.int32(),
        "drug_end": pa.int32(),
        "event_start": pa.int32(),
        "event_end": pa.int32(),
        "sentence_start": pa.int32(),
        "sentence_end": pa.int32(),
        "confidence": pa.float64(),
        "past": pa.bool_(),
        "answers": pa.list_(ANSWER),
    }
)
SIGHTINGS = pa.schema(
    {
        "row": pa.int64(),
        "name": pa.string(),
        "is_drug": pa.bool_(),  # or else an event
        "start": pa.int32(),
        "end": pa.int32(),
        "sentence_start": pa.int32(),
        "sentence_end": pa.int32(),
        "started": pa.bool_(),  # the drug is said to be begun or raised, or the event to be new or back
        "stopped": pa.bool_(),
        "historical": pa.bool_(),
        "allergy": pa.bool_(),
        "explained": pa.bool_(),  # the text blames the event on something that is no drug
        "improved": pa.bool_(),  # the event is said to be better, or gone
        "value": pa.float64(),  # of an event that is an abnormal result, as in "INR 8.2"
    }
)


@dataclass(frozen=True, slots=True)
class Reaction:
    """A drug that a text suspects of an event. Spans are (start, end) in code points.

    `sentence` is the passage to quote. `past` marks an old reaction, such as one in a list of allergies.
    `answers` has the Naranjo questions that could be answered, as in {3: "yes"}, and `evidence` their spans.
    """

    drug: str
    event: str
    drug_span: Span
    event_span: Span
    confidence: float
    answers: dict[int, str] = field(default_factory=dict)
    evidence: dict[int, Span] = field(default_factory=dict)
    sentence: Span = (0, 0)
    past: bool = False


def reaction_table(found: Iterable[tuple[int, Reaction]]) -> pa.Table:
    """Makes a table of reactions, each of which comes with its text's row."""
    return pa.Table.from_pylist([_as_row(row, reaction) for row, reaction in found], REACTIONS)


def _as_row(row: int, reaction: Reaction) -> dict[str, Any]:
    answers = [
        (number, answer, *reaction.evidence.get(number, (None, None)))
        for number, answer in reaction.answers.items()
    ]
    spans = *reaction.drug_span, *reaction.event_span, *reaction.sentence
    values = row, reaction.drug, reaction.event, *spans, reaction.confidence, reaction.past, answers
    return dict(zip(REACTIONS.names, values, strict=True))
