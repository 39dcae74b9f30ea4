"""`adr train`, `adr score`, `adr evaluate`, `adr report` and `adr export`. Each imports only its own step."""

from pathlib import Path

from noterep.adr.models import trained_model
from noterep.commands.ingest import ingest
from noterep.config import Config
from noterep.core.locations import make_writable
from noterep.core.tracking import check_tracking
from noterep.job import Job, start_job
from noterep.warehouse.reader import Warehouse


def train(job: Job[Config]) -> None:
    from noterep.adr.train import load_encoder, train_models

    encoder = load_encoder(job)
    ingest(job)
    job.publish("ingest")  # so that it stays if training fails
    train_models(job, encoder)


def score(job: Job[Config]) -> None:
    from noterep.adr.score import expect_scoring, update_worklist

    expect_scoring(job)
    ingest(job)
    update_worklist(job)


def evaluate(job: Job[Config], out: Path) -> None:
    from noterep.adr.evaluate import evaluate_models

    config = job.config
    check_tracking(config.tracking, config.warehouse)
    trained_model(Warehouse(config.warehouse))
    make_writable(out)
    # There may be new answers. This is a job of its own, so that the long part holds no lock.
    with start_job(config, "ingest") as catching_up:
        ingest(catching_up)
    evaluate_models(job, out)


def review(job: Job[Config], port: int) -> None:
    from noterep.adr.review.server import serve

    serve(job.config.warehouse, port, job.config.adr_settings.names())


def report(
    job: Job[Config], out: Path, first: str | None = None, last: str | None = None, hide_below: int = 5
) -> None:
    from noterep.adr.committee.period import Period
    from noterep.adr.committee.report import write_report

    write_report(job, out, Period.parse(first, last), hide_below)


def export(job: Job[Config], out: Path) -> None:
    from noterep.adr.export import export_cases

    export_cases(job, out)
