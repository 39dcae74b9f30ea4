"""`train`: fits each model of the config on its cohort's training rows, and measures it on the test rows."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from noterep.core import helper
from noterep.core.errors import InputError
from noterep.core.tracking import save_classifier
from noterep.evaluation.design import StudyDesign
from noterep.evaluation.featurized import Featurized, newest_numbers
from noterep.evaluation.plan import usable_rows
from noterep.evaluation.provenance import has_synthetic_notes
from noterep.evaluation.standardized import side_by_side
from noterep.evaluation.study import make_study, require_tasks
from noterep.features.featurize import featurize_cohort
from noterep.job import Job
from noterep.models.covariates import Covariate
from noterep.models.fitting import FOLDS, fit_calibrated
from noterep.models.measures import measure
from noterep.models.settings import ModelSettings
from noterep.models.trained import ModelInfo, Trained, info_of, save_trained
from noterep.timeline.population import population_end
from noterep.timeline.rows import KEYS
from noterep.timeline.stored import CohortRows, stored_cohort


def train_model(job: Job[ModelSettings], name: str) -> None:
    config, warehouse = job.config, job.warehouse
    cohort, task = stored_cohort(warehouse, config.cohort_of(name)), config.models[name].task or name
    require_tasks([cohort], [task], f"models.{name}.task")
    columns = _covariate_columns(config.models[name].covariates, cohort, task, f"models.{name}.covariates")
    study = make_study(warehouse, cohort, [task], config.lookback)
    if study.skipped:
        raise InputError(f"The model {name} has no labels to learn from. {study.skipped[0]}.")
    numbers = newest_numbers(job, warehouse, config.features_of(name))
    for feature_set, number in numbers.items():
        _refuse_later_fit(job, cohort, feature_set, number)
        featurize_cohort(job, feature_set, number, cohort.name)
    featurized = Featurized(warehouse, cohort, numbers, lambda: job.engine)
    rows, outcome = featurized.rows(needs_every_vector=False), study.labels[task].outcome
    train, test, steps = usable_rows(rows, study.labels[task])
    left_out = "; ".join(f"{why.lower()}: {-count:,}" for why, count in steps.items() if count < 0) or "none"
    cases, controls = (len(np.unique(rows.patient[train & side])) for side in (outcome, ~outcome))
    if min(cases, controls) < FOLDS:
        raise InputError(
            f"The model {name} needs {FOLDS} training patients with the outcome and {FOLDS} without, and there are "
            f"{cases:,} and {controls:,}. Of the cohort's {len(train):,} rows, these were left out: {left_out}."
        )

    with job.progress.step(f"Training {name}"):
        covariates = [Covariate.fit(column, cohort.rows.filter(train)) for column in columns]
        parts = [
            *map(featurized.matrix, numbers),
            *(each.encode(cohort.rows[each.column]) for each in covariates),
        ]
        fitted = fit_calibrated(
            side_by_side([part[train] for part in parts]), outcome[train], rows.patient[train], config.seed
        )
        log_odds = side_by_side([part[test] for part in parts]) @ fitted.weights + fitted.intercept
        info = ModelInfo(
            version=info_of(warehouse.state, name).version + 1 if name in warehouse.state.models else 1,
            run=warehouse.run,
            created=datetime.now(UTC),
            cohort=cohort.name,
            task=task,
            outcome=StudyDesign(cohort.name, study.horizons).title(task),
            features=numbers,
            covariates=covariates,
            widths=[part.shape[1] for part in parts],
            intercept=fitted.intercept,
            c=fitted.c,
            training_rows=train.sum(),
            training_cases=outcome[train].sum(),
            measures=measure(log_odds, outcome[test], rows.patient[test], config.seed),
        )
    save_trained(
        warehouse, model := Trained(name, info, fitted.weights), cohort.rows.select(KEYS).filter(train)
    )
    _report(job, model, [*study.remarks[1:], f"Rows left out: {left_out}."])


def _refuse_later_fit(job: Job[ModelSettings], cohort: CohortRows, feature_set: str, number: int) -> None:
    """Refuses a version that has learned from the time of a cohort's test rows, unless the config asks for that."""
    until, allowed = job.warehouse.state.version_of(feature_set, number).until, population_end(job.config)
    if cohort.test_after and allowed and (until is None or until > max(allowed, cohort.test_after)):
        raise InputError(
            f"{feature_set} v{number} was fitted on notes from after the `test_after` of {cohort.name}. "
            "Run `noterep run` first, which fits it anew."
        )


def _covariate_columns(named: Sequence[str], cohort: CohortRows, task: str, key: str) -> list[str]:
    usable = [name for name in (*cohort.labels, *cohort.others) if name != task]
    if unknown := [name for name in named if name not in usable]:
        raise InputError(
            f"{key}: {unknown[0]} is not one of the cohort's other columns ({', '.join(usable) or 'none'})."
        )
    return list(dict.fromkeys(named))


def _report(job: Job[ModelSettings], model: Trained, remarks: Sequence[str]) -> None:
    """Prints the model's measures, and records them in MLflow with the model."""
    info, measures = model.info, model.info.measures
    inputs = [
        *(f"{name} v{number}" for name, number in info.features.items()),
        *(each.column for each in info.covariates),
    ]
    lines = [
        f"Model {model.name} v{info.version}: {info.outcome}, in the cohort {info.cohort}, from {', '.join(inputs)}.",
        *["The patients and scores are synthetic."] * has_synthetic_notes(job.config),
        *remarks,
        f"Trained on {info.training_rows:,} rows, {info.training_cases:,} with the outcome.",
        *(
            measures.lines()
            if measures
            else ["It was not measured: that takes two test patients with the outcome and two without."]
        ),
    ]
    print("\n".join(lines))
    if not job.config.tracking.enabled:
        return
    folder = Path(job.scratch())
    helper.call(save_classifier, folder / "model", model.estimator())
    (folder / "model.json").write_text(info.model_dump_json(indent=2), "utf-8")
    metrics = {"version": info.version, "training_rows": info.training_rows, "c": info.c}
    metrics |= {f"features.{name}": number for name, number in info.features.items()}
    bins = measures.calibration if measures else []
    job.track(
        f"train {model.name}",
        metrics=metrics | (measures.as_metrics() if measures else {}),
        curves={
            f"calibration_{key}": [getattr(each, key) for each in bins] for key in ("predicted", "observed")
        },
        artifacts=sorted(folder.iterdir()),
    )
