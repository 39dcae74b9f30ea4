"""What is assessed: a drug and an event in a note."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

import pyarrow as pa

from noterep.adr.paragraphs import sentence_bounds
from noterep.adr.settings import BLEEDING, BLEEDING_SITES, Adr, covers
from noterep.adr.spans import Span
from noterep.core.hashing import fingerprint
from noterep.core.tokens import FLAGS
from noterep.text.annotator import Annotator
from noterep.text.settings import ContextCues, ContextSetting

DRUG_MARKS, EVENT_MARKS = "«»", "{}"
# To the annotator these negate. But a reaction that has ended did happen, and is often told in just these words.
_ENDINGS = ("resolved", "subsided", "gone", "went away", "disappeared", "abated", "ceased", "resolution of")


class Mark(NamedTuple):
    start: int
    end: int
    signs: str


@dataclass(frozen=True)
class Case:
    """A note, with the drug and the event to assess in it.

    Without a drug or an event, it is about any that the note has.
    """

    text: str
    bounds: list[int]  # of the sentences
    drug: str | None
    event: str | None
    marks: list[Mark]  # where the text names them, in order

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


@dataclass(frozen=True)
class PairFinder:
    """Finds the listed drugs and events in notes.

    It has an annotator of its own, so that the lists mean the same under any lexicon.
    """

    settings: Adr
    context: ContextSetting = None

    @cached_property
    def annotator(self) -> Annotator:
        listed = self.settings.drug_terms | self.settings.event_terms
        context = (self.context or ContextCues()).model_dump()
        context["pseudo"] += _ENDINGS
        return Annotator({term: name for name, terms in listed.items() for term in (name, *terms)}, context)

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.annotator.fingerprint, sorted(self.settings.drug_terms))

    def pairs(self, texts: pa.Array | pa.ChunkedArray) -> Iterator[tuple[int, str, str]]:
        """Finds each pair of a drug and an event that a text affirms of the patient, with the text's position."""
        mentions = self.annotator.annotate_batch(texts)
        affirmed = pa.Table.from_struct_array(mentions.flatten())
        affirmed = affirmed.append_column("text", mentions.value_parent_indices())
        for flag in FLAGS:
            affirmed = affirmed.filter(~affirmed[flag].to_numpy())
        named = affirmed.group_by("text", use_threads=False).aggregate([("concept_id", "distinct")])
        for position, names in zip(*named.to_pydict().values(), strict=True):
            events = self.settings.event_terms.keys() & names
            if events & BLEEDING_SITES:
                events.discard(BLEEDING)
            for drug, event in product(sorted(self.settings.drug_terms.keys() & names), sorted(events)):
                yield position, drug, event

    def cases(self, subjects: Sequence[tuple[str, str | None, str | None]]) -> list[Case]:
        """Makes a case from each text, drug and event, by finding its sentences and where it names the two."""
        texts = list(dict.fromkeys(text for text, _, _ in subjects))
        mentions = self.annotator.annotate_batch(pa.array(texts, pa.large_string())).to_pylist()
        read = dict(zip(texts, zip(sentence_bounds(texts), mentions, strict=True), strict=True))
        cases = []
        for text, drug, event in subjects:
            bounds, found = read[text]
            drugs, events = (
                _spans(text, found, drug, self.settings.drug_terms),
                _spans(text, found, event, self.settings.event_terms),
            )
            # Answers about the whole of a note that names nothing listed must be about other drugs and events.
            if drug is None and not drugs:
                drugs = _spans_of_any("drug", text)
            if event is None and not events:
                events = _spans_of_any("disorder", text)
            marks = [Mark(*span, DRUG_MARKS) for span in drugs] + [
                Mark(*span, EVENT_MARKS) for span in events
            ]
            cases.append(Case(text, bounds, drug, event, sorted(marks)))
        return cases


def _spans(text: str, mentions: list[dict[str, Any]], name: str | None, listed: dict[str, Any]) -> list[Span]:
    if name is not None and name not in listed:  # the answers may be about any drug or event
        words = r"[\s-]+".join(map(re.escape, name.split()))
        return [found.span() for found in re.finditer(rf"(?<!\w){words}(?!\w)", text, re.IGNORECASE)]
    return [
        (mention["start"], mention["end"])
        for mention in mentions
        if (named := mention["concept_id"]) in listed and (covers(name, named) or covers(named, name))
    ]


def _spans_of_any(group: str, text: str) -> list[Span]:
    return [
        (each.start, each.end)
        for each in _built_in().annotate(text)
        if each.concept_id.startswith(f"{group}/")
    ]


_built_in = cache(Annotator.default)
