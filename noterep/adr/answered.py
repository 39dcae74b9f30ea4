"""The answered cases, and the encoder's reading of them."""

from collections.abc import Sequence

import pyarrow as pa

from noterep.adr.answers import read_given, read_texts
from noterep.adr.marking import PairFinder
from noterep.adr.relevance import CASES_AT_ONCE, Reader, Reading
from noterep.adr.reviews import Review, known_answers
from noterep.adr.settings import AdrSettings
from noterep.core.errors import InputError
from noterep.core.settings import DEFAULT_COHORT
from noterep.job import Job
from noterep.timeline.rows import hashed_split
from noterep.warehouse.reader import Warehouse


def load_reviews(warehouse: Warehouse, config: AdrSettings) -> list[Review]:
    settings, given = config.adr_settings, read_given(warehouse)
    texts = read_texts(warehouse, [each.note for each in given])
    if not (given := [each for each in given if texts[each.note["version"]]]):
        raise InputError(
            "The warehouse has no answers. Name them under `sources.answers`; "
            "`noterep adr score` and `noterep adr export` make a sheet to fill in."
        )
    cases = PairFinder(settings, config.context).cases(
        [(texts[each.note["version"]], each.drug, each.event) for each in given]
    )
    splits = _splits(warehouse, [each.note["patient_id"] for each in given])
    return [
        Review(
            each.note["note_id"],
            each.note["patient_id"],
            split,
            case,
            each.answers,
            known_answers(settings, each.drug, each.event),
            each.is_complete,
        )
        for each, case, split in zip(given, cases, splits, strict=True)
    ]


def _splits(warehouse: Warehouse, patients: list[str]) -> list[str]:
    cohort, stated = warehouse.state.cohorts.get(DEFAULT_COHORT), {}
    if cohort and not cohort.test_after:
        stated = dict(
            zip(*warehouse.read(cohort.table, ["patient_id", "split"]).to_pydict().values(), strict=True)
        )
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
