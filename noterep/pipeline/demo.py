"""`demo`: the whole product on a small synthetic hospital."""

from pathlib import Path

from noterep.config.loading import load_config
from noterep.pipeline.evaluate import evaluate
from noterep.pipeline.job import start_job
from noterep.pipeline.run import run
from noterep.pipeline.synth import synth
from noterep.synthetic.extract import CONFIG, MAY_TREAT
from noterep.training.extra import has_networks

FOLDER = Path("noterep-demo")
PATIENTS = 2000
SETTINGS = (
    "feature_sets.recommended={kind: lsa}",
    "feature_sets.bow={kind: bow}",
    f"evaluation={{sizes: [125, 250, 500], repeats: 5, relations: [{MAY_TREAT}]}}",
)
NETWORKS = ("feature_sets.gru={kind: gru, units: 300, dim: 100}",)


def demo() -> None:
    synth(FOLDER, PATIENTS)
    config = load_config(FOLDER / CONFIG, SETTINGS + NETWORKS * has_networks())
    with start_job(config, "run") as job:
        run(job)
    with start_job(config, "evaluate") as job:
        evaluate(job, FOLDER / "results")
    print(f'The vectors: noterep.open("{FOLDER / "warehouse"}").feature_set("glove").features()')
    print(f"The report, whose patients and scores are synthetic: {FOLDER / 'results' / 'report.html'}")
    if not has_networks():
        print("The GRU and BERT were left out, because the extra `networks` is not installed.")
