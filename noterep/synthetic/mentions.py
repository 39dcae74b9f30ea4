"""Which concepts each note mentions, and in which context."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.synthetic.concepts import Group, Layout
from noterep.synthetic.patients import Histories

MEAN_CONCEPTS = 70
MOST_CONCEPTS = 300
ZIPF_OFFSET = 3  # rank r is drawn in proportion to 1 / (r + ZIPF_OFFSET)
ON_TOPIC_SHARE = 0.85
LASTING_TOPICS = 2  # of a patient, whatever their diseases


class Context(IntEnum):
    AFFIRMED = 0
    NEGATED = 1
    FAMILY = 2
    UNCERTAIN = 3


# Group x context, for the concepts that fill a note.
CONTEXT_SHARES = {
    Group.FINDING: (0.74, 0.26, 0, 0),
    Group.DISEASE: (0.72, 0.12, 0.10, 0.06),
    Group.DRUG: (1, 0, 0, 0),
    Group.PROCEDURE: (1, 0, 0, 0),
}
CONTEXT_BOUNDS = np.cumsum([CONTEXT_SHARES[group] for group in Group], axis=1)[:, :-1].copy()


class Mentions(NamedTuple):
    """One row for each concept of each note, in order of note."""

    note: np.ndarray
    concept: np.ndarray
    context: np.ndarray


def draw_mentions(histories: Histories, layout: Layout, rng: np.random.Generator) -> Mentions:
    visits, in_family = histories.visits, histories.patients.in_family
    sizes = np.clip(rng.gamma(6, MEAN_CONCEPTS / 6, len(visits.day)).round(), 8, MOST_CONCEPTS).astype(int)
    lasting_topics = rng.integers(0, layout.topics, (len(in_family), LASTING_TOPICS))
    concept, context = _draw_notes(
        sizes,
        visits.severity,
        visits.addressed,
        visits.burden,
        in_family[visits.patient],
        lasting_topics[visits.patient],
        layout,
        rng,
    )
    return Mentions(np.repeat(np.arange(len(sizes), dtype=np.int32), sizes), concept, context)


@njit(cache=True, nogil=True)
def _draw_notes(
    sizes: np.ndarray,
    severity: np.ndarray,
    addressed: np.ndarray,
    burden: np.ndarray,
    in_family: np.ndarray,
    lasting_topics: np.ndarray,
    layout: Layout,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    concepts = np.empty(sizes.sum(), np.int32)
    contexts = np.empty(len(concepts), np.int8)
    last_note = np.full(len(layout.groups), -1, np.int32)  # of each concept, to keep a note's distinct
    position = 0
    for note in range(len(sizes)):
        end = position + sizes[note]
        story = _story(severity[note], addressed[note], burden[note], in_family[note], layout, rng)
        topics = [int(rng.integers(0, layout.topics))]
        for topic in lasting_topics[note]:
            topics.append(topic)
        for disease in range(addressed.shape[1]):
            if addressed[note, disease]:
                topics.append(disease)

        told = 0
        while position < end:
            if told < len(story):
                concept, context = story[told]
                told += 1
            else:
                concept = _filler(topics[int(rng.random() * len(topics))], layout, rng)
                context = _context(layout.groups[concept], rng.random())
            if last_note[concept] != note:
                last_note[concept] = note
                concepts[position], contexts[position] = concept, context
                position += 1
    return concepts, contexts


@njit(cache=True, nogil=True)
def _story(
    severity: np.ndarray,
    addressed: np.ndarray,
    burden: float,
    in_family: np.ndarray,
    layout: Layout,
    rng: np.random.Generator,
) -> list[tuple[int, int]]:
    """Draws the (concept, context) pairs with which a note tells of the patient's hidden state."""
    story = [(sign, Context.AFFIRMED.value) for sign in layout.decline if rng.random() < 0.02 + 0.06 * burden]
    for disease in range(len(severity)):
        if addressed[disease]:
            established = severity[disease] > 0
            if rng.random() < (0.8 if established else 0.4):
                story.append((disease, Context.AFFIRMED.value if established else Context.UNCERTAIN.value))
            for drug in layout.drugs[disease]:
                if established and drug >= 0 and rng.random() < 0.55:
                    story.append((drug, Context.AFFIRMED.value))
            for sign in layout.signs[disease]:
                if rng.random() < 0.25 + 0.4 * severity[disease]:
                    story.append((sign, Context.AFFIRMED.value))
                elif layout.groups[sign] == Group.FINDING.value and rng.random() < 0.2:
                    story.append((sign, Context.NEGATED.value))
        elif in_family[disease] and rng.random() < 0.25:
            story.append((disease, Context.FAMILY.value))
        elif severity[disease] == 0 and rng.random() < 0.02:
            story.append((disease, Context.NEGATED.value))
    return story


@njit(cache=True, nogil=True, inline="always")
def _filler(topic: int, layout: Layout, rng: np.random.Generator) -> int:
    """Draws a concept to fill a note, by Zipf's law.

    An invented one mostly gives way to the topic's own of about that rank.
    """
    ranks = len(layout.groups) - layout.first_common
    rank = int(ZIPF_OFFSET * (1 + ranks / ZIPF_OFFSET) ** rng.random()) - ZIPF_OFFSET
    concept = layout.first_common + min(rank, ranks - 1)
    if concept < layout.first_invented or rng.random() > ON_TOPIC_SHARE:
        return concept
    on_topic = concept - (concept - layout.first_invented) % layout.topics + topic
    return on_topic if on_topic < len(layout.groups) else concept


@njit(cache=True, nogil=True, inline="always")
def _context(group: int, chance: float) -> int:
    context = 0
    for bound in range(CONTEXT_BOUNDS.shape[1]):
        context += chance >= CONTEXT_BOUNDS[group, bound]
    return context
