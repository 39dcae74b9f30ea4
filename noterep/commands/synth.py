"""`synth`: writes a generated hospital and its config."""

from pathlib import Path
from typing import Any

from noterep.core.progress import Reporter
from noterep.synthetic.extract import USUAL_SUMMARIES, Extract, write_extract


def synth(out: Path, patients: int, *, annotated: bool = False, seed: int = 0) -> None:
    extract = generate(
        out, patients, annotated=annotated, summaries=USUAL_SUMMARIES, reactions=True, seed=seed
    )
    Reporter().say(
        f"Wrote {patients:,} patients and {extract.notes:,} notes. Next: noterep run {extract.config}"
    )


def generate(out: Path, patients: int, **options: Any) -> Extract:
    """Writes a synthetic hospital with `write_extract`, and shows its progress."""
    with Reporter().step("Generating a synthetic hospital", patients) as advance:
        return write_extract(out, patients, on_progress=advance, **options)
