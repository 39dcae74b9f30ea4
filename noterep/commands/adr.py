"""`adr train`, `adr score`, `adr evaluate`, `adr report` and `adr export`. Each imports only its own step."""

from pathlib import Path

from noterep.adr.learning.models import trained_model
from noterep.commands.ingest import ingest
from noterep.config import Config
from noterep.core.locations import make_writable
from noterep.core.tracking import check_tracking
from noterep.ingest.times import read_moment
from noterep.job import Job
from noterep.warehouse.reader import Warehouse


def train(job: Job[Config]) -> None:
    from noterep.adr.learning.train import load_encoder, train_models

    encoder = load_encoder(job)
    ingest(job)
    job.publish("ingest")  # so that it stays if training fails
    train_models(job, encoder)


def score(job: Job[Config], as_of: str | None = None) -> None:
    from noterep.adr.score import expect_scoring, update_worklist

    moment = read_moment(as_of, job.config.timezone, "--as-of") if as_of else None
    expect_scoring(job)
    ingest(job)
    update_worklist(job, moment)


def evaluate(job: Job[Config], out: Path) -> None:
    from noterep.adr.learning.evaluate import evaluate_models

    config = job.config
    check_tracking(config.tracking, config.warehouse)
    trained_model(Warehouse(config.warehouse))
    make_writable(out)
    evaluate_models(job, out)


def review(job: Job[Config], port: int) -> None:
    from noterep.adr.review.server import serve

    serve(job, port)


def report(
    job: Job[Config], out: Path, first: str | None = None, last: str | None = None, hide_below: int = 5
) -> None:
    from noterep.adr.committee.period import Period
    from noterep.adr.committee.report import write_report

    write_report(job, out, Period.parse(first, last), hide_below)


def export(job: Job[Config], out: Path) -> None:
    from noterep.adr.export import export_cases

    export_cases(job, out)
