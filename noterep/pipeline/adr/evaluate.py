"""`adr evaluate`: the models and their baselines on the test patients, as tables, a report and an MLflow run."""

from pathlib import Path

from noterep.adr.findings import Trial, find
from noterep.adr.reviews import Review
from noterep.errors import InputError
from noterep.evaluation.tracking import check_tracking
from noterep.pipeline.adr.reviews import load_reviews, readings_of
from noterep.pipeline.ingest import ingest
from noterep.pipeline.job import Job, start_job
from noterep.pipeline.output import make_writable, writing
from noterep.warehouse.adr_models import load_causality, load_reader, trained_model
from noterep.warehouse.reader import Warehouse, open_published
from noterep.warehouse.tables import ADR_PATIENTS


def evaluate(job: Job, out: Path) -> None:
    config = job.config
    check_tracking(config.tracking, config.warehouse)
    trained_model(Warehouse(config.warehouse))
    make_writable(out)
    # There may be new answers. This is a job of its own, so that the long part holds no lock.
    with start_job(config, "ingest") as catching_up:
        ingest(catching_up)

    warehouse = open_published(config.warehouse)
    tables, model = warehouse.delta_versions(), trained_model(warehouse)
    training, validation, test = _as_fitted(job, warehouse, load_reviews(warehouse, config))
    reader, causality = load_reader(warehouse, config.adr_settings.precision), load_causality(warehouse)
    trial = Trial(training, validation, test, readings_of(job, reader, test, "test"))
    with job.progress.step("Fitting the baselines"):
        findings = find(trial, reader, causality, config.seed)
    with writing(out):
        files = findings.write(out, model.encoder)
    for sentence in (*findings.headlines(), f"The report is {files[-1]}"):
        job.progress.say(sentence)
    job.track("adr evaluate", tables, metrics=findings.metrics(), artifacts=files)


def _as_fitted(job: Job, warehouse: Warehouse, reviews: list[Review]) -> list[list[Review]]:
    """The baselines get the model's own patients, and none of those is tested on, whatever the splits now say."""
    fitted = dict(zip(*warehouse.read(ADR_PATIENTS).to_pydict().values(), strict=True))
    held_out = [review for review in reviews if review.split == "test"]
    if seen := {review.patient_id for review in held_out} & fitted.keys():
        job.progress.say(f"Left out {len(seen):,} test patients whom the model was fitted on.")
    if not (test := [review for review in held_out if review.patient_id not in seen]):
        raise InputError(
            "No test patient whom the model has not seen has any answers, so there is nothing to test on."
        )
    own = [
        [review for review in reviews if fitted.get(review.patient_id) == split]
        for split in ("train", "validation")
    ]
    return [*own, test]
