"""`synth`: writes a generated hospital and its config."""

from pathlib import Path

from noterep.progress import Reporter
from noterep.synthetic.extract import USUAL_SUMMARIES, write_extract


def synth(out: Path, patients: int, *, annotated: bool = False, seed: int = 0) -> None:
    progress = Reporter()
    with progress.step("Generating a synthetic hospital", patients) as advance:
        extract = write_extract(
            out, patients, annotated=annotated, summaries=USUAL_SUMMARIES, seed=seed, on_progress=advance
        )
    progress.say(
        f"Wrote {patients:,} patients and {extract.notes:,} notes. Next: noterep run {out / 'config.yaml'}"
    )
