"""What the page needs of one patient's record: their notes, and when they had which drugs and events."""

from collections import OrderedDict
from collections.abc import Collection
from functools import lru_cache
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from noterep.adr.decisions import NOTE_COLUMNS, with_is_current
from noterep.adr.overlay import Row
from noterep.adr.tables import EXPOSURES, SIGHTINGS
from noterep.ingest.records import NOTES, REPLACEMENTS
from noterep.warehouse.patient_index import PatientIndex
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import of_patients

_SIGHTING = ("version", "name", "name_start", "name_end", "started", "stopped")
# Every correction shows its case again.
_PATIENTS_KEPT, _TEXTS_KEPT = 20, 200


class PatientRecords:
    """The records as one run published them."""

    def __init__(self, warehouse: Warehouse, earlier: Self | None = None) -> None:
        self._notes: PatientIndex = PatientIndex(warehouse, NOTES, earlier._notes if earlier else None)
        self._sightings: PatientIndex = PatientIndex(
            warehouse, SIGHTINGS, earlier._sightings if earlier else None
        )
        self._replacements, self._exposures = warehouse.dataset(REPLACEMENTS), warehouse.dataset(EXPOSURES)
        self.versions = lru_cache(_PATIENTS_KEPT)(self._versions)
        self._texts: OrderedDict[int, str] = OrderedDict()

    def _versions(self, patient_id: str) -> pa.Table:
        """Lists every version of a patient's notes, without their text."""
        ended = self._replacements.to_table(["version"], of_patients(pa.array([patient_id])))
        return with_is_current(self._notes.read(patient_id, NOTE_COLUMNS), ended)

    def sightings(self, patient_id: str) -> pa.Table:
        """Lists where the patient's notes name drugs and events."""
        return self._sightings.read(patient_id, _SIGHTING)

    def with_text(self, versions: list[Row]) -> list[Row]:
        """Adds `text` to some of the rows that `versions` gave."""
        while len(self._texts) > _TEXTS_KEPT:
            self._texts.popitem(last=False)
        if unread := [note for note in versions if note["version"] not in self._texts]:
            read = self._notes.read_again(pa.Table.from_pylist(unread), "version", ["version", "text"])
            self._texts.update(
                zip(read["version"].to_pylist(), read["text"].fill_null("").to_pylist(), strict=True)
            )
        return [note | {"text": self._texts[note["version"]]} for note in versions]

    def read_notes(self, patient_ids: Collection[str], note_ids: Collection[str]) -> list[Row]:
        """Does what `decisions.ReadNotes` says."""
        wanted = pc.field("note_id").isin(list(note_ids))
        return self.with_text(
            [note for each in patient_ids for note in self.versions(each).filter(wanted).to_pylist()]
        )

    def exposures(self, patient_id: str) -> list[Row]:
        return self._exposures.to_table(
            EXPOSURES.schema.names, of_patients(pa.array([patient_id]))
        ).to_pylist()
