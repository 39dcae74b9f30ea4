"""A note as the encoder reads it: its sentences, where it names a drug and an event, and the first stage's findings."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from noterep.adr.finding.grammar import DRUG, EVENT
from noterep.adr.knowledge import Knowledge
from noterep.adr.overlay import Row
from noterep.adr.paragraphs import sentence_bounds
from noterep.adr.reviews import Answer, Answers
from noterep.adr.scale import IS_REACTION, YES
from noterep.adr.spans import Span

DRUG_MARKS, EVENT_MARKS = "«»", "{}"
CASES_AT_ONCE = 128  # that the encoder reads
Subject = tuple[str, str | None, str | None]  # a text, a drug and an event


class Mark(NamedTuple):
    start: int
    end: int
    signs: str


@dataclass(frozen=True)
class MarkedNote:
    """A note, with the drug and the event to assess in it.

    Without a drug or an event, it is about any that the note has.
    """

    text: str
    bounds: list[int]  # of the sentences
    drug: str | None
    event: str | None
    marks: list[Mark]  # where the text names them, in order
    suspicions: list[
        tuple[Span, float]
    ]  # each sentence in which the first stage suspects the pair, and how surely
    by_rules: Answers

    def marked(self, span: Span) -> str:
        """Gives a span's text as the models read it, with signs around the drug and the event.

        The signs tell this drug from another, whichever of its names is written.
        """
        pieces, done = [], span[0]
        for start, end, signs in self.marks[
            bisect_left(self.marks, (done,)) : bisect_left(self.marks, span[1:])
        ]:
            if done <= start and end <= span[1]:
                pieces.append(f"{self.text[done:start]} {signs[0]} {self.text[start:end]} {signs[1]} ")
                done = end
        return "".join(pieces) + self.text[done : span[1]]


def mark_notes(subjects: Sequence[Subject], knowledge: Knowledge) -> list[MarkedNote]:
    """Reads each text for its drug and event."""
    texts = list(dict.fromkeys(text for text, _, _ in subjects))
    column, found = pa.array(texts, pa.large_string()), defaultdict(list)
    for reaction in knowledge.finder.find_batch(column)[0].to_pylist():
        found[texts[reaction["row"]]].append(reaction)
    read = dict(
        zip(texts, zip(sentence_bounds(texts), _mentions(column, knowledge), strict=True), strict=True)
    )
    notes = []
    for text, drug, event in subjects:
        bounds, mentions = read[text]
        own = [
            each
            for each in found[text]
            if knowledge.covers(drug, each["drug"]) and knowledge.covers(event, each["event"])
        ]
        marks = {
            Mark(*span, signs)
            for kind, key, name, signs in (
                (DRUG, "drug", drug, DRUG_MARKS),
                (EVENT, "event", event, EVENT_MARKS),
            )
            for span in (
                *_spans(text, [each for each in mentions if each.kind == kind], name, knowledge),
                *((each[f"{key}_start"], each[f"{key}_end"]) for each in own),
            )
        }
        suspicions = [((each["sentence_start"], each["sentence_end"]), each["confidence"]) for each in own]
        ordered = sorted(marks, key=lambda mark: (mark.start, -mark.end, mark.signs))
        notes.append(MarkedNote(text, bounds, drug, event, ordered, suspicions, _answers(own)))
    return notes


class _Mention(NamedTuple):
    kind: str
    name: str
    span: Span


def _mentions(texts: pa.Array, knowledge: Knowledge) -> Iterator[list[_Mention]]:
    """Gives each text's mentions, whether it affirms them or not."""
    names = knowledge.finder.names
    for reading in names.annotator.read(texts):
        kinds, named = map(chr, names.kinds[reading.concept]), names.of_concepts[reading.concept]
        mentions = list(map(_Mention, kinds, named, map(tuple, reading.spans.T.tolist())))
        ends = np.cumsum(reading.mention_counts).tolist()
        yield from (mentions[start:end] for start, end in zip([0, *ends], ends, strict=False))


def _spans(text: str, mentions: list[_Mention], name: str | None, knowledge: Knowledge) -> list[Span]:
    """Finds where a text names a drug or an event. Without a name it is any listed one, or else any at all."""
    if name is None:
        listed = [each for each in mentions if knowledge.finder.names.is_wanted(each.kind, each.name)]
        return [each.span for each in listed or mentions]
    words = r"[\s-]+".join(map(re.escape, name.split()))
    return [each.span for each in mentions if knowledge.related(name, each.name)] or [
        found.span() for found in re.finditer(rf"(?<!\w){words}(?!\w)", text, re.IGNORECASE)
    ]


def _answers(reactions: list[Row]) -> Answers:
    """Puts together the first stage's answers for reactions that come best first."""
    answers: Answers = {}
    for reaction in reversed(reactions):
        sentence = reaction["sentence_start"], reaction["sentence_end"]
        answers[IS_REACTION] = Answer(YES, (sentence,), reaction["confidence"])
        for each in reaction["answers"]:
            spans = () if each["start"] is None else ((each["start"], each["end"]),)
            answers[each["question"]] = Answer(each["answer"], spans)
    return answers
