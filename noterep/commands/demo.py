"""`demo`: the whole product on a small synthetic hospital."""

from pathlib import Path

from noterep.commands import adr
from noterep.commands.evaluate import evaluate
from noterep.commands.export import export
from noterep.commands.refresh import refresh
from noterep.commands.run import run
from noterep.commands.synth import generate
from noterep.commands.train import train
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
RISK_CONFIG, RISK_OUT = FOLDER / "risk.yaml", FOLDER / "risk"
# The synthetic hospital's stays have no discharges.
RISK = """\
warehouse: risk-warehouse
sources:
  notes: {path: notes}
  events: {path: events}
lexicon: {path: lexicon.tsv}
vocabulary: {min_notes: 10}
cohorts:
  stays:
    at: admission
    test_after: 2023-05-01
    tasks: {back: {events: [admission, er_visit], horizon: 30d}}
feature_sets:
  recommended: {kind: lsa}
models:
  back: {cohort: stays, task: back, features: [recommended]}
"""
NIGHTS = ("2023-10-01", "2023-10-02", "2023-10-03")


def demo() -> None:
    extract = generate(FOLDER, PATIENTS, summaries=SUMMARIES)
    config = load_config(extract.config, SETTINGS + NETWORKS * has_networks())
    with start_job(config, "run") as job:
        run(job)
    with start_job(config, "evaluate") as job:
        evaluate(job, FOLDER / "results")
    _score_risks()
    without_bert = _why_no_bert()
    _assess_reactions(config, with_bert=not without_bert)
    print(f'The vectors: noterep.open("{FOLDER / "warehouse"}").feature_set("glove").features()')
    print(f"The report, whose patients and scores are synthetic: {FOLDER / 'results' / 'report.html'}")
    print(f"The nightly risk scores, from {RISK_CONFIG}: {RISK_OUT / 'models' / 'back' / 'scores.csv'}")
    print(f"The adverse drug reactions to review: {ADR_OUT / 'worklist.html'}")
    print(without_bert or f"How well BERT answers for them: {ADR_OUT / 'report.html'}")


def _score_risks() -> None:
    RISK_CONFIG.write_text(RISK)
    config = load_config(RISK_CONFIG)
    with start_job(config, "run") as job:
        run(job)
    with start_job(config, "train") as job:
        train(job)
    for night in NIGHTS:
        with start_job(config, "refresh") as job:
            refresh(job, night)
    with start_job(config, "export") as job:
        export(job, RISK_OUT, ["scores"], [])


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
