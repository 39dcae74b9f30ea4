"""`demo`: the whole product on a small synthetic hospital."""

from pathlib import Path

from noterep.commands import adr
from noterep.commands.evaluate import evaluate
from noterep.commands.run import run
from noterep.commands.synth import generate
from noterep.config import Config, load_config
from noterep.core.errors import InputError
from noterep.job import start_job
from noterep.nn.extra import has_networks
from noterep.synthetic.extract import ENCODER, MAY_TREAT

FOLDER = Path("noterep-demo")
ADR_OUT = FOLDER / "adr"
PATIENTS, SUMMARIES = 2000, 160
SETTINGS = (
    "feature_sets.recommended={kind: lsa}",
    "feature_sets.bow={kind: bow}",
    f"evaluation={{sizes: [125, 250, 500], repeats: 5, relations: [{MAY_TREAT}]}}",
)
NETWORKS = ("feature_sets.gru={kind: gru, units: 300, dim: 100}",)


def demo() -> None:
    extract = generate(FOLDER, PATIENTS, summaries=SUMMARIES)
    config = load_config(extract.config, SETTINGS + NETWORKS * has_networks())
    with start_job(config, "run") as job:
        run(job)
    with start_job(config, "evaluate") as job:
        evaluate(job, FOLDER / "results")
    without_bert = _why_no_bert()
    _assess_reactions(config, with_bert=not without_bert)
    print(f'The vectors: noterep.open("{FOLDER / "warehouse"}").feature_set("glove").features()')
    print(f"The report, whose patients and scores are synthetic: {FOLDER / 'results' / 'report.html'}")
    print(f"The adverse drug reactions to review: {ADR_OUT / 'worklist.html'}")
    print(without_bert or f"How well BERT answers for them: {ADR_OUT / 'report.html'}")


def _why_no_bert() -> str | None:
    if not has_networks():
        return "The GRU and BERT were left out, because the extra `networks` is not installed."
    from noterep.nn.bert.checkpoint import locate

    try:
        locate(ENCODER)
    except InputError as error:  # the rest of the demo needs no network
        return f"BERT was left out. {error}"
    return None


def _assess_reactions(config: Config, *, with_bert: bool) -> None:
    if with_bert:
        with start_job(config, "adr train") as job:
            adr.train(job)
        with start_job(config, "adr evaluate") as job:
            adr.evaluate(job, ADR_OUT)
    with start_job(config, "adr score") as job:
        adr.score(job)
    with start_job(config, "adr export") as job:
        adr.export(job, ADR_OUT)
