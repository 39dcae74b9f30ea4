"""`demo`: the whole product on a small synthetic hospital."""

from pathlib import Path

from noterep.config.loading import load_config
from noterep.pipeline.job import start_job
from noterep.pipeline.run import run
from noterep.pipeline.synth import synth

FOLDER = Path("noterep-demo")
PATIENTS = 2000


def demo() -> None:
    synth(FOLDER, PATIENTS)
    with start_job(load_config(FOLDER / "config.yaml"), "run") as job:
        run(job)
    print(f'The vectors are ready: noterep.open("{FOLDER / "warehouse"}").feature_set("glove").features()')
