"""The answered cases, and the encoder's reading of them."""

from collections.abc import Sequence

import pyarrow as pa

from noterep.adr.cases import PairFinder
from noterep.adr.relevance import CASES_AT_ONCE, Reader, Reading
from noterep.adr.reviews import Review, known_answers
from noterep.cohort.splits import hashed_split
from noterep.config import Config
from noterep.errors import InputError
from noterep.pipeline.job import Job
from noterep.pipeline.networks import uses_executors
from noterep.warehouse.answers import read_given, read_texts
from noterep.warehouse.reader import Warehouse


def load_reviews(warehouse: Warehouse, config: Config) -> list[Review]:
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
            each.is_whole,
        )
        for each, case, split in zip(given, cases, splits, strict=True)
    ]


def _splits(warehouse: Warehouse, patients: list[str]) -> list[str]:
    stated = dict(zip(*warehouse.read("cohort", ["patient_id", "split"]).to_pydict().values(), strict=True))
    hashed = hashed_split(pa.array(patients, pa.string())).to_pylist()
    return [stated.get(patient, split) for patient, split in zip(patients, hashed, strict=True)]


def readings_of(job: Job, reader: Reader, reviews: Sequence[Review], whose: str) -> list[Reading]:
    """Where the encoder is trained: in this process, or on the executors."""
    workers = job.config.training.workers
    size = max(1, min(CASES_AT_ONCE, -(-len(reviews) // workers)))
    batches = [
        [review.case for review in reviews[start : start + size]] for start in range(0, len(reviews), size)
    ]
    name = f"Reading the notes of {whose} patients"
    if batches and uses_executors(job):
        from noterep.stages.adr import read_on_executors

        spark = job.spark
        with job.progress.step(name):
            return read_on_executors(spark, reader, batches)
    readings: list[Reading] = []
    with job.progress.step(name, len(reviews)) as advance:
        for cases in batches:
            readings += reader.read(cases)
            advance(len(cases))
    return readings
