"""FHIR R4 bulk exports.

Resources become flat rows, which are brought together twice: first with what they refer to, such as a Binary or a
Medication, and then with the other copies of the same resource.
"""

from noterep.ingest.formats.fhir.events import events
from noterep.ingest.formats.fhir.notes import notes

__all__ = ["events", "notes"]
