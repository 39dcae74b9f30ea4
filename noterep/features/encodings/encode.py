"""Gives each encoding that a version reads the notes that it has not read."""

from collections.abc import Iterable
from functools import partial

from noterep.core.settings import JobSettings
from noterep.features.encodings.delivered import take_delivered
from noterep.features.encodings.files import DESCRIPTION, VectorFiles
from noterep.features.encodings.stored import encodings_in_use, has_encoded, stored_source
from noterep.features.settings import FeatureSettings
from noterep.ingest.records import NOTES
from noterep.job import Job
from noterep.nn.extra import require_encoders
from noterep.timeline.encoded import encoded_bytes

_HELD_PER_STORED_BYTE = 40  # a note's text is packed to a quarter, and its chunks' vectors are larger than it


def expect_encoding(job: Job[FeatureSettings], *, fitting: bool = False) -> None:
    """Tells the job how much memory notes' vectors would take in this process, with those of a first fit."""
    warehouse, state = job.warehouse, job.warehouse.state
    encodings = encodings_in_use(state)
    specs = job.config.feature_sets.items()
    is_new = fitting and any(spec.encodes_notes and name not in state.feature_sets for name, spec in specs)
    if encodings or is_new:
        done = 0 if is_new else min(has_encoded(state, encoding) for encoding in encodings)
        unread = _HELD_PER_STORED_BYTE * warehouse.stored_bytes(NOTES, done)
        job.engines.expect(unread + 3 * encoded_bytes(warehouse, encodings))


def encode_all(job: Job[JobSettings]) -> None:
    encode_new_notes(job, encodings_in_use(job.warehouse.state))


def encode_new_notes(job: Job[JobSettings], encodings: Iterable[str]) -> None:
    for encoding in encodings:
        key = ("encoded", encoding, job.warehouse.state.last_written(NOTES))
        job.once(key, partial(_encode, job, encoding))


def _encode(job: Job[JobSettings], encoding: str) -> None:
    warehouse, state = job.warehouse, job.warehouse.state
    if described := stored_source(warehouse, encoding, DESCRIPTION):
        take_delivered(job, encoding, VectorFiles.from_files(described))
    elif has_encoded(state, encoding) < state.last_written(NOTES):
        require_encoders()
        from noterep.features.encodings.computed import compute_vectors
        from noterep.nn.sentences.model import SentenceModel

        compute_vectors(job, encoding, SentenceModel.from_files(stored_source(warehouse, encoding)))
