"""Writes mentions out as clinical notes. Every cue's scope ends with its sentence."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.synthetic.concepts import Concepts, Group
from noterep.synthetic.mentions import Context, Mentions


class Phrasing(NamedTuple):
    group: Group
    context: Context
    section: str
    conjunction: str
    openings: tuple[str, str, str, str]


HISTORY, SYSTEMS, FAMILY = "HISTORY OF PRESENT ILLNESS", "REVIEW OF SYSTEMS", "FAMILY HISTORY"
MEDICATIONS, ASSESSMENT, PLAN = "MEDICATIONS", "ASSESSMENT", "PLAN"

# In the order of a note.
# fmt: off
PHRASINGS = (
    Phrasing(Group.FINDING, Context.AFFIRMED, HISTORY, "and",
             ("Reports", "Presents with", "Complains of", "Has had")),
    Phrasing(Group.FINDING, Context.NEGATED, SYSTEMS, "or",
             ("Denies", "No", "Negative for", "Patient denies")),
    Phrasing(Group.DISEASE, Context.FAMILY, FAMILY, "and",
             ("Mother had", "Father had", "Sister has", "Family history of")),
    Phrasing(Group.DRUG, Context.AFFIRMED, MEDICATIONS, "and",
             ("Takes", "Continues", "Refilled", "Tolerating")),
    Phrasing(Group.DISEASE, Context.AFFIRMED, ASSESSMENT, "and",
             ("Followed for", "Ongoing", "Known", "Being treated for")),
    Phrasing(Group.DISEASE, Context.UNCERTAIN, ASSESSMENT, "or",
             ("Possible", "Suspected", "Probable", "Concern for")),
    Phrasing(Group.DISEASE, Context.NEGATED, ASSESSMENT, "or",
             ("No evidence of", "No history of", "No", "No signs of")),
    Phrasing(Group.PROCEDURE, Context.AFFIRMED, PLAN, "and",
             ("Ordered", "Reviewed", "Repeat", "Scheduled")),
)
# fmt: on
MOST_TERMS_IN_SENTENCE = 4


def write_notes(mentions: Mentions, concepts: Concepts, rng: np.random.Generator) -> pa.Array:
    """Composes the text of each note that the mentions name, in order."""
    phrasing_of = np.full((len(Group), len(Context)), -1)
    for number, each in enumerate(PHRASINGS):
        phrasing_of[each.group, each.context] = number
    phrasing = phrasing_of[concepts.layout.groups[mentions.concept], mentions.context]
    order = np.argsort(mentions.note * len(PHRASINGS) + phrasing, kind="stable")
    phrasing, concept = phrasing[order], mentions.concept[order]

    sections = np.unique([each.section for each in PHRASINGS], return_inverse=True)[1]
    starts_note = _changes(mentions.note)
    starts_section = starts_note | _changes(sections[phrasing])
    starts_sentence = _sentence_starts(starts_note | _changes(phrasing), rng)
    ends_sentence = np.roll(starts_sentence, -1)

    # What stands before a term, in the order of `_lead_ins`.
    place = np.select([starts_note, starts_section, starts_sentence, ends_sentence], [0, 1, 2, 3], 4)
    lead_ins = np.array([[_lead_ins(each, opening) for opening in each.openings] for each in PHRASINGS])
    opening = rng.integers(0, lead_ins.shape[1], len(place))
    before = pa.array(lead_ins.ravel()).take(np.ravel_multi_index((phrasing, opening, place), lead_ins.shape))

    pieces = pc.binary_join_element_wise(before, concepts.terms.take(concept), "")
    offsets = np.append(np.flatnonzero(starts_note), len(place))
    return pc.binary_join_element_wise(
        pc.binary_join(pa.ListArray.from_arrays(offsets, pieces), ""), ".\n", ""
    )


def _lead_ins(phrasing: Phrasing, opening: str) -> tuple[str, ...]:
    heading = f"{phrasing.section}:\n{opening} "
    return heading, f".\n\n{heading}", f". {opening} ", f" {phrasing.conjunction} ", ", "


def _sentence_starts(forced: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    starts = forced | (rng.random(len(forced)) < 0.2)
    positions = np.arange(len(starts))
    since_start = positions - np.maximum.accumulate(np.where(starts, positions, 0))
    return since_start % MOST_TERMS_IN_SENTENCE == 0


def _changes(values: np.ndarray) -> np.ndarray:
    return np.append(True, values[1:] != values[:-1])
