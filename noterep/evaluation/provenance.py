"""Tells the synthetic hospital's files from a real one's, so that a report can say which it is about."""

import os
from pathlib import Path

from noterep.core.paths import local_path
from noterep.ingest.settings import IngestSettings

# In the folder that `noterep synth` fills: a line for each file, with its checksum, two spaces and its path.
SYNTH_MANIFEST = Path(".noterep-synth", "checksums.txt")


def has_synthetic_notes(config: IngestSettings) -> bool:
    notes = config.sources.notes or config.sources.mentions
    return bool(notes and is_synthetic(notes.path))


def is_synthetic(location: str) -> bool:
    """Tells whether a source's path is a file that `noterep synth` wrote, or lies in a folder of them.

    An extract that was merely put beside those is not synthetic.
    """
    if not (path := local_path(location)):
        return False
    source = Path(os.path.realpath(path))
    return any(entry.name in _written_in(entry.parent) for entry in (source, *source.parents))


def _written_in(folder: Path) -> set[str]:
    """Gives the names of the files and folders that `noterep synth` put directly in a folder."""
    manifest = folder / SYNTH_MANIFEST
    lines = manifest.read_bytes().splitlines() if os.access(manifest, os.R_OK) else []
    return {os.fsdecode(line).partition("  ")[2].partition("/")[0] for line in lines}
