"""Notes that are cut into numbered lines, as Epic's Clarity and its EHI exports give them."""

from noterep.ingest.formats.epic.tables import notes

__all__ = ["notes"]
