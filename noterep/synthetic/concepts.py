"""The hospital's concepts: real ones first, then a long tail of invented ones."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from noterep.synthetic.diseases import DISEASES

PAPER_PATIENTS = 115_000
PAPER_CONCEPTS = 107_000
FEWEST_CONCEPTS = 1_000
CONCEPTS_PER_TOPIC = 400
FEWEST_TOPICS = 96


class Group(IntEnum):
    FINDING = 0
    DISEASE = 1
    DRUG = 2
    PROCEDURE = 3


# Written more often as a patient's burden grows, whatever its cause.
DECLINE = ("weight loss", "falls", "poor appetite", "confusion", "muscle wasting", "hypoxia", "hypotension")

# The head of the Zipf law: anyone's note may hold them.
COMMON = {
    Group.FINDING: "fatigue,cough,fever,nausea,headache,dizziness,chest pain,shortness of breath,"
    "abdominal pain,chills,vomiting,diarrhea,constipation,rash,poor sleep,joint pain,sore throat,"
    "leg swelling,weakness,itching,nasal congestion,bloating,stiffness,weight gain,blurred vision,"
    "muscle aches,tingling,earache,neck pain,cramps",
    Group.PROCEDURE: "blood count,metabolic panel,urinalysis,electrocardiogram,chest radiograph,"
    "pulse oximetry,liver panel,eye examination,hearing test,vitamin D level",
    Group.DRUG: "acetaminophen,aspirin,ibuprofen,multivitamin,melatonin,docusate,fish oil,calcium carbonate",
}

# Invented terms are three syllables and an ending that suits the group.
SYLLABLES = [consonant + vowel for consonant in "bdflmnprstvz" for vowel in "aeiou"]
ENDINGS = {
    Group.FINDING: ("lalgia", "ruria", "pnea", "l sign"),
    Group.DISEASE: ("nosis", "ritis", "pathy", "n syndrome"),
    Group.DRUG: ("mab", "pril", "mycin", "zole"),
    Group.PROCEDURE: ("scopy", "graphy", "metry", "l assay"),
}
GROUP_SHARES = (0.45, 0.25, 0.15, 0.15)


class Layout(NamedTuple):
    """Concept numbers by role, in a form that a kernel takes. Disease d is concept d, and topic d."""

    groups: np.ndarray  # of every concept
    drugs: np.ndarray  # disease x drug, padded with -1
    signs: np.ndarray  # disease x (its findings, then its test)
    decline: np.ndarray
    first_common: int  # from here on, concepts are in order of Zipf rank
    first_invented: int  # from here on, they are dealt to the topics in turn
    topics: int


@dataclass(frozen=True)
class Concepts:
    ids: pa.Array
    terms: pa.Array
    layout: Layout

    def lexicon(self) -> pa.Table:
        groups = pa.array([group.name.lower() for group in Group]).take(self.layout.groups)
        return pa.table({"concept_id": self.ids, "term": self.terms, "group": groups})

    def may_treat(self) -> list[tuple[str, str]]:
        """Gives the planted pairs of a drug and the disease that it treats, as concept ids."""
        return [
            (self.ids[drug].as_py(), self.ids[disease].as_py())
            for disease, drugs in enumerate(self.layout.drugs)
            for drug in drugs[drugs >= 0]
        ]


def vocabulary_size(patients: int) -> int:
    """Gives the number of concepts for a hospital of so many patients.

    It grows by Heaps' law, up to the size of the paper's corpus and no further.
    """
    size = round(PAPER_CONCEPTS * (patients / PAPER_PATIENTS) ** 0.7)
    return min(max(size, FEWEST_CONCEPTS), PAPER_CONCEPTS)


def make_concepts(size: int) -> Concepts:
    """Makes the first `size` concepts. An id names the same term in every hospital."""
    common = {term: group for group, terms in COMMON.items() for term in terms.split(",")}
    specific = {term: group for term, group in _specific_terms().items() if term not in common}
    real = specific | common
    groups = real | _invent_terms(size - len(real))
    number = {term: position for position, term in enumerate(real)}

    drugs = np.full((len(DISEASES), max(len(disease.drugs) for disease in DISEASES)), -1)
    for row, disease in zip(drugs, DISEASES, strict=True):
        row[: len(disease.drugs)] = [number[drug] for drug in disease.drugs]
    layout = Layout(
        groups=np.array(list(groups.values()), np.int8),
        drugs=drugs,
        signs=np.array([[number[term] for term in (*each.findings, each.test)] for each in DISEASES]),
        decline=np.array([number[term] for term in DECLINE]),
        first_common=len(specific),
        first_invented=len(real),
        topics=max(FEWEST_TOPICS, size // CONCEPTS_PER_TOPIC),
    )
    return Concepts(
        pa.array([f"S{position:06d}" for position in range(size)]), pa.array(list(groups)), layout
    )


def _specific_terms() -> dict[str, Group]:
    terms = {disease.name: Group.DISEASE for disease in DISEASES}
    for disease in DISEASES:
        terms |= dict.fromkeys(disease.drugs, Group.DRUG)
        terms |= dict.fromkeys(disease.findings, Group.FINDING)
        terms[disease.test] = Group.PROCEDURE
    return terms | dict.fromkeys(DECLINE, Group.FINDING)


def _invent_terms(count: int) -> dict[str, Group]:
    rng = np.random.default_rng(0)
    shape = (len(SYLLABLES),) * 3
    stems = np.column_stack(np.unravel_index(rng.permutation(np.prod(shape))[:count], shape))
    groups = rng.choice(len(Group), PAPER_CONCEPTS, p=GROUP_SHARES)[:count]
    terms = {}
    for stem, group in zip(stems.tolist(), map(Group, groups.tolist()), strict=True):
        ending = ENDINGS[group][sum(stem) % len(ENDINGS[group])]
        terms["".join(SYLLABLES[syllable] for syllable in stem) + ending] = group
    return terms
