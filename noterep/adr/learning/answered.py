"""The answered cases, and the encoder's reading of them."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from noterep.adr.answers.given import Answer, Given
from noterep.adr.answers.stored import given_in, read_texts
from noterep.adr.knowledge import knowledge_of
from noterep.adr.learning.decided import read_decided
from noterep.adr.learning.marking import CASES_AT_ONCE, mark_notes
from noterep.adr.learning.relevance import Reader, Reading
from noterep.adr.learning.reviews import Review
from noterep.adr.scale import YES
from noterep.adr.settings import AdrSettings
from noterep.core.errors import InputError
from noterep.core.settings import DEFAULT_COHORT
from noterep.job import Job
from noterep.timeline.cohort import current_cohort
from noterep.timeline.rows import hashed_split
from noterep.warehouse.reader import Warehouse


def load_reviews(job: Job[AdrSettings], warehouse: Warehouse, answers: pa.Table) -> list[Review]:
    """Reads what reviewers have said of each pair in each note, in these rows of `answers` and in their decisions."""
    knowledge = knowledge_of(job)
    given = _together([*given_in(answers, warehouse, knowledge), *read_decided(warehouse)])
    texts = read_texts(warehouse, [each.note for each in given])
    if not (given := [each for each in given if texts[each.note["version"]]]):
        raise InputError(
            "The warehouse has no answers, and no decisions. Confirm and dismiss cases in `noterep adr review`, "
            "or name filled sheets from `noterep adr export` under `sources.answers`."
        )
    cases = mark_notes([(texts[each.note["version"]], each.drug, each.event) for each in given], knowledge)
    splits = _splits(job, warehouse, [each.note["patient_id"] for each in given])
    return [
        Review(
            each.note["note_id"],
            each.note["patient_id"],
            split,
            case,
            each.answers,
            {1: Answer(YES)} if knowledge.known_by(each.drug, each.event) else {},
            each.is_complete,
        )
        for each, case, split in zip(given, cases, splits, strict=True)
    ]


def _together(given: Sequence[Given]) -> list[Given]:
    """Joins what was said of one pair in one note. The later has the last word."""
    joined: dict[tuple[str | None, ...], Given] = {}
    for each in given:
        before = joined.get(key := (each.note["note_id"], each.drug, each.event), each)
        is_complete = before.is_complete or each.is_complete
        joined[key] = replace(each, answers=before.answers | each.answers, is_complete=is_complete)
    return list(joined.values())


def _splits(job: Job[AdrSettings], warehouse: Warehouse, patients: list[str]) -> list[str]:
    """Gives each patient the split that the cohort's file states, or else the one that their id hashes to."""
    cohort, stated = job.config.all_cohorts.get(DEFAULT_COHORT), {}
    if cohort and cohort.path and not cohort.test_after:
        rows = current_cohort(job, warehouse, DEFAULT_COHORT).rows
        stated = dict(zip(*rows.select(["patient_id", "split"]).to_pydict().values(), strict=True))
    hashed = hashed_split(pa.array(patients, pa.string())).to_pylist()
    return [stated.get(patient, split) for patient, split in zip(patients, hashed, strict=True)]


def readings_of(
    job: Job[AdrSettings], reader: Reader, reviews: Sequence[Review], whose: str
) -> list[Reading]:
    """Has the encoder read the cases, in one task for each core."""
    engine, cases = job.engine, [review.case for review in reviews]
    size = max(1, min(CASES_AT_ONCE, -(-len(cases) // engine.cores)))
    batches = [cases[start : start + size] for start in range(0, len(cases), size)]
    with job.progress.step(f"Reading the notes of {whose} patients"):
        return [
            each
            for readings in engine.run_each(Reader.read, reader, batches, engine.cores)
            for each in readings
        ]
