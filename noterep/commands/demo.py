"""`demo`: a tour of the product on a small synthetic hospital."""

import shlex
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from noterep.commands import adr
from noterep.commands.evaluate import evaluate
from noterep.commands.export import export
from noterep.commands.refresh import refresh
from noterep.commands.run import run
from noterep.commands.synth import generate
from noterep.commands.train import train
from noterep.config import Config, load_config
from noterep.job import start_job
from noterep.synthetic.extract import MAY_TREAT

FOLDER = Path("noterep-demo")
ADR_OUT, COMMITTEE_OUT, RESULTS = FOLDER / "adr", FOLDER / "committee", FOLDER / "results"
PATIENTS, SUMMARIES = 2000, 160
SETTINGS = (
    "feature_sets.recommended={kind: lsa, tokens: [concepts, words]}",
    "feature_sets.bow={kind: bow}",
    f"evaluation={{sizes: [125, 250, 500], repeats: 5, relations: [{MAY_TREAT}]}}",
)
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
  recommended: {kind: lsa, tokens: [concepts, words]}
models:
  back: {cohort: stays, task: back, features: [recommended]}
"""
NIGHTS = ("2023-10-01", "2023-10-02", "2023-10-03")


def demo() -> None:
    """Runs the quickest part first, and names each result as soon as it can be opened."""
    extract = generate(FOLDER, PATIENTS, summaries=SUMMARIES, reactions=True)
    config, results = load_config(extract.config, SETTINGS), list[str]()
    for part in (partial(_find_reactions, config), partial(_compare_vectors, config), _score_risks):
        results += (own := part())
        print(*own, sep="\n", flush=True)
    print("\nAll the patients and scores are synthetic.", *results, sep="\n")
    print(
        f"\nTo review the adverse drug reactions in your browser, run:\n  {_program()} adr review {extract.config}"
    )


def _find_reactions(config: Config) -> list[str]:
    _do(config, "adr score", adr.score)
    _do(config, "adr report", adr.report, COMMITTEE_OUT)
    _do(config, "adr export", adr.export, ADR_OUT)
    return [
        f"The pharmacy committee's report: {COMMITTEE_OUT / 'report.html'}",
        f"Its open cases as a workbook: {ADR_OUT / 'cases.xlsx'}",
    ]


def _compare_vectors(config: Config) -> list[str]:
    _do(config, "run", run)
    _do(config, "evaluate", evaluate, RESULTS)
    return [
        f"How well the patient vectors predict: {RESULTS / 'report.html'}",
        f'The vectors: noterep.open("{FOLDER / "warehouse"}").feature_set("glove").features()',
    ]


def _score_risks() -> list[str]:
    RISK_CONFIG.write_text(RISK)
    config = load_config(RISK_CONFIG)
    _do(config, "run", run)
    _do(config, "train", train)
    for night in NIGHTS:
        _do(config, "refresh", refresh, night)
    _do(config, "export", export, RISK_OUT, ["scores"], [])
    return [f"The nightly risk scores, from {RISK_CONFIG}: {RISK_OUT / 'models' / 'back' / 'scores.csv'}"]


def _do(config: Config, name: str, command: Callable[..., None], *options: Any) -> None:
    with start_job(config, name) as job:
        command(job, *options)


def _program() -> str:
    """Names noterep as a shell would find it, since `make demo` runs it from an environment that is not active."""
    program = Path(sys.executable).with_name("noterep")
    if shutil.which("noterep") == str(program):
        return "noterep"
    return shlex.quote(
        str(program.relative_to(Path.cwd()) if program.is_relative_to(Path.cwd()) else program)
    )
