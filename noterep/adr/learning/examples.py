"""What the encoder is trained on."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from noterep.adr.learning.paragraphs import sentences_in, whole_sentences
from noterep.adr.learning.relevance import CLASSES, IRRELEVANT, Ask, Reader
from noterep.adr.learning.reviews import Review
from noterep.adr.spans import Span, overlaps
from noterep.core.arrays import with_columns
from noterep.core.hashing import hash_strings

_RELEVANT_WEIGHT = 2.0  # they are the fewer, and without it the encoder finds too few of them
_IRRELEVANT_SENTENCES = 2
_TEMPTATION = 3  # how much likelier a span is drawn if it is evidence for another question, or names the pair


def questions_with_evidence(reviews: Sequence[Review]) -> tuple[int, ...]:
    return tuple(
        sorted({number for review in reviews for number, answer in review.answers.items() if answer.spans})
    )


def make_examples(reader: Reader, reviews: Sequence[Review], most_irrelevant: int, seed: int) -> pa.Table:
    """Makes the encoder's examples: the columns that `train_network` needs, and each one's `patient_id`."""
    of_note = defaultdict(list)
    for review in reviews:
        of_note[review.note_id].append(review)
    labelled = [
        (review, *example)
        for review in reviews
        for example in _label(reader, review, of_note[review.note_id], most_irrelevant, seed)
    ]
    names = [
        repr((review.note_id, ask.case.drug, ask.case.event, *ask[1:])) for review, ask, _, _ in labelled
    ]
    return with_columns(
        reader.encode([ask for _, ask, _, _ in labelled]),
        label=np.array([CLASSES.index(label) for _, _, label, _ in labelled], np.int32),
        weight=np.array([weight for *_, weight in labelled], np.float32),
        example=hash_strings(pa.array(names, pa.string())).view(np.int64),
        validation=np.array([review.split == "validation" for review, *_ in labelled], bool),
        patient_id=pa.array([review.patient_id for review, *_ in labelled], pa.string()),
    )


def _label(
    reader: Reader, review: Review, of_note: list[Review], most_irrelevant: int, seed: int
) -> Iterator[tuple[Ask, str, float]]:
    """Gives a review's examples, each with its class and weight.

    They are paragraphs, and also a few sentences alone, so that the encoder learns to point at one.
    """
    case, fits = review.case, reader.fits(review.case)
    paragraphs = reader.paragraphs(case)
    sentences = sorted(
        {each for span in paragraphs for each in sentences_in(case.bounds, span)} - {*paragraphs}
    )
    tempting = [span for other in of_note for answer in other.answers.values() for span in answer.spans]
    tempting += [mark[:2] for mark in case.marks]
    for question, answer in review.located.items():
        if question not in reader.questions:
            continue
        relevant = {span for span in paragraphs if overlaps(span, answer.spans)}
        relevant |= set(filter(fits, (whole_sentences(case.bounds, span) for span in answer.spans)))
        yield from ((Ask(case, question, span), answer.value, _RELEVANT_WEIGHT) for span in sorted(relevant))

        rng = random.Random(repr((seed, review.note_id, case.drug, case.event, question)))
        rivals = [
            span for other in of_note if question in other.answers for span in other.answers[question].spans
        ]
        for spans, most in ((paragraphs, most_irrelevant), (sentences, _IRRELEVANT_SENTENCES)):
            irrelevant = [span for span in spans if not overlaps(span, answer.spans)]
            weight = float(np.clip(len(irrelevant) / most, 1, _RELEVANT_WEIGHT))  # for those left out
            for span in _hardest(irrelevant, rivals, tempting, rng)[:most]:
                yield Ask(case, question, span), IRRELEVANT, weight


def _hardest(spans: list[Span], rivals: list[Span], tempting: list[Span], rng: random.Random) -> list[Span]:
    """Sorts irrelevant spans with the most misleading first.

    First comes what answers the same question for another pair, and then the rest in a weighted random order.
    """
    return sorted(
        spans,
        key=lambda span: (
            not overlaps(span, rivals),
            rng.expovariate(_TEMPTATION if overlaps(span, tempting) else 1),
        ),
    )
