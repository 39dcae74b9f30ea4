"""`adr evaluate`: the models and their baselines on the test patients, as tables, a report and an MLflow run.

It takes no lock and writes nothing to the warehouse, so it runs beside the nightly job.
"""

from pathlib import Path

from noterep.adr.answers.source import answers_with_news
from noterep.adr.learning.answered import load_reviews, readings_of
from noterep.adr.learning.findings import Trial, find
from noterep.adr.learning.models import load_causality, load_reader, trained_model
from noterep.adr.learning.reviews import Review
from noterep.adr.settings import AdrSettings
from noterep.adr.tables import TRAINING_PATIENTS
from noterep.core.errors import InputError
from noterep.core.locations import writing
from noterep.job import Job
from noterep.warehouse.reader import Warehouse, open_published


def evaluate_models(job: Job[AdrSettings], out: Path) -> None:
    config = job.config
    warehouse = open_published(config.warehouse)
    tables, model = warehouse.delta_versions(), trained_model(warehouse)
    training, validation, test = _as_fitted(
        job, warehouse, load_reviews(job, warehouse, answers_with_news(config, warehouse))
    )
    reader, causality = load_reader(warehouse, config.adr_settings.precision), load_causality(warehouse)
    trial = Trial(training, validation, test, readings_of(job, reader, test, "test"), model.won)
    with job.progress.step("Fitting the baselines"):
        findings = find(trial, reader, causality, config.seed)
    with writing(out):
        files = findings.write(out, model.encoder)
    for sentence in (*findings.headlines(), f"The report is {files[-1]}"):
        job.progress.say(sentence)
    job.track("adr evaluate", tables, metrics=findings.metrics(), artifacts=files)


def _as_fitted(job: Job[AdrSettings], warehouse: Warehouse, reviews: list[Review]) -> list[list[Review]]:
    """Divides the reviews into training, validation and test cases, as they were when the model was fitted.

    The baselines get the model's own patients, and none of those is tested on, whatever the splits now say.
    """
    fitted = dict(zip(*warehouse.read(TRAINING_PATIENTS).to_pydict().values(), strict=True))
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
