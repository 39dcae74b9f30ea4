"""`erase`: forgets patients.

It first publishes their hashes, which hides them from readers and keeps them out of later extracts. Then it purges the
files, and publishes that it has. Whichever job comes next finishes a purge that was cut short.
"""

import pyarrow as pa

from noterep.adr.learning.models import forget_trained_on
from noterep.adr.tables import CASES
from noterep.config import Config
from noterep.features.featurize import invalidate_vectors
from noterep.features.striking import strike_rare_words
from noterep.features.versions import count_fitted_on
from noterep.ingest.erasure import Erasable, find_erasable, hide, near_twins
from noterep.ingest.linked_patients import with_linked_patients
from noterep.ingest.merges import Merges
from noterep.ingest.patient_list import read_patient_list
from noterep.job import Job
from noterep.models.trained import count_trained_on
from noterep.warehouse.discard import finish_discard
from noterep.warehouse.reader import open_published
from noterep.warehouse.writer import Writer


def erase(job: Job[Config], patients: str) -> None:
    ids = read_patient_list(patients)
    open_published(job.config.warehouse)
    erase_patients(job, ids, with_linked_patients(job, Merges.stored(job.warehouse)))


def erase_patients(job: Job[Config], ids: pa.Array, merges: Merges) -> None:
    warehouse = job.warehouse
    erasable = find_erasable(warehouse, ids, merges, job.config.sources)
    if erasable.erased_earlier:
        print(f"{erasable.erased_earlier:,} of these {len(ids):,} patients were already on the erased list.")
    if (match := near_twins(warehouse, erasable)).twins:
        print(
            f"Of these ids, {match}. Those near twins are NOT erased. If they are the same patients, erase them as "
            "the warehouse spells them."
        )
    if erasable.erased_earlier < len(ids) or erasable.rows:
        _begin_erasure(warehouse, erasable)
        warehouse.publish("erase (hidden)", {}, {})
    finish_discard(warehouse)
    job.finish_erasure(warehouse)


def purge_renamed(job: Job[Config], ids: pa.Array, command: str) -> None:
    """Removes the rows that other tables hold under erased patients' new ids. It publishes what the job has done."""
    warehouse = job.warehouse
    if (erasable := find_erasable(warehouse, ids, Merges.stored(warehouse), job.config.sources)).rows:
        _begin_erasure(warehouse, erasable)
        job.publish(command)
        finish_discard(warehouse)
        job.finish_erasure(warehouse)


def _begin_erasure(warehouse: Writer, erasable: Erasable) -> None:
    """Prepares the state that hides the patients once it is published."""
    seen = pa.concat_arrays([erasable.every_id, erasable.misfiled_under])
    erasure = hide(warehouse, erasable)
    erasure.fitted_on = count_fitted_on(warehouse, seen) | count_trained_on(warehouse, seen)
    forget_trained_on(warehouse, seen, erasure)
    if len(erasable.misfiled_under):  # other patients' vectors and cases may have a share of those notes
        invalidate_vectors(warehouse.state)
        warehouse.state.built_from.pop(CASES, None)
    warehouse.state.erasure = erasure  # which hides them from the count of who has each word
    erasure.struck_words = strike_rare_words(warehouse, erasure.fitted_on)
