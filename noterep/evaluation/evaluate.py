"""`evaluate`: learning curves for the feature sets on each cohort, as tables, a report and an MLflow run."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from noterep.core.errors import InputError
from noterep.core.locations import writing
from noterep.evaluation.added_value import measure_added_value
from noterep.evaluation.design import StudyDesign
from noterep.evaluation.featurized import Featurized, newest_numbers
from noterep.evaluation.findings import Described, Findings
from noterep.evaluation.plan import Plan, make_plan
from noterep.evaluation.protocol import learning_curve
from noterep.evaluation.provenance import has_synthetic_notes
from noterep.evaluation.relations import read_relations
from noterep.evaluation.report import render_report
from noterep.evaluation.results import BASELINES, comparisons_table, results_table
from noterep.evaluation.settings import EvaluationSettings
from noterep.evaluation.standardized import Matrix
from noterep.evaluation.study import has_task, make_study, require_tasks
from noterep.features.kinds import Spec, read_spec
from noterep.job import Job
from noterep.timeline.cohort import current_cohort
from noterep.timeline.stored import folder_of
from noterep.warehouse.reader import Warehouse


class _NothingToEvaluate(InputError):
    pass


def evaluate_newest(
    job: Job[EvaluationSettings], warehouse: Warehouse, names: Sequence[str], out: Path
) -> None:
    """Evaluates the newest versions of some feature sets, and writes the results. It only reads the warehouse."""
    config, numbers = job.config, newest_numbers(job, warehouse, names)
    cohorts, tasks = (
        [current_cohort(job, warehouse, name) for name in config.all_cohorts],
        config.evaluation.tasks,
    )
    require_tasks(cohorts, tasks or (), "evaluation.tasks")
    cohorts = [cohort for cohort in cohorts if not tasks or any(has_task(cohort, task) for task in tasks)]
    failures = []
    for cohort in cohorts:
        if len(config.all_cohorts) > 1:
            job.progress.say(f"Cohort {cohort.name}:")
        try:
            featurized = Featurized(warehouse, cohort, numbers, lambda: job.engine)
            _evaluate(job, featurized, folder_of(cohort.name, config.all_cohorts, out))
        except _NothingToEvaluate as error:
            failures.append(error)
            if len(failures) == len(cohorts):
                raise
            job.progress.say(str(error))


def _evaluate(job: Job[EvaluationSettings], featurized: Featurized, out: Path) -> None:
    tables = featurized.table_versions()
    findings = _find(job, featurized)
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        files = [*findings.write_tables(out), report := out / "report.html"]
        report.write_text(render_report(findings), "utf-8")
    for task, sentences in findings.verdicts.items():
        job.progress.say(f"{task}: {sentences[0]}")
    if findings.answer:
        job.progress.say(f"Do notes add anything to codes? {findings.answer}")
    job.progress.say(f"The report is {report}")
    name = "evaluate" if len(job.config.all_cohorts) == 1 else f"evaluate {featurized.cohort.name}"
    job.track(name, tables, metrics=findings.metrics(), artifacts=files)


def _find(job: Job[EvaluationSettings], featurized: Featurized) -> Findings:
    config, cohort = job.config, featurized.cohort
    study = make_study(featurized.warehouse, cohort, config.evaluation.tasks, config.lookback)
    relatedness = _relatedness(job, featurized)
    hopeless = {skipped.task for skipped in study.skipped}
    labels = {task: own for task, own in study.labels.items() if task not in hopeless}
    plan = make_plan(featurized.rows(), labels, config.evaluation, config.seed)
    plan.skipped += study.skipped
    for message in (*study.remarks, *(f"Skipped {skipped}." for skipped in plan.skipped)):
        job.progress.say(message)
    if not plan.tasks and not len(relatedness):
        raise _NothingToEvaluate(f"Nothing could be evaluated. {' '.join(_why_nothing(plan))}")

    def features() -> Iterator[tuple[str, str, Matrix]]:
        """Gives each feature set's and baseline's name, description and matrix.

        They come one at a time: at the paper's scale each takes up to a gigabyte.
        """
        for name, number in featurized.numbers.items():
            yield name, f"Version {number}: {_spell(featurized.spec(name))}", featurized.matrix(name)
        note_count = featurized.note_count.astype(np.float32)[:, None]
        yield "note_count", "Baseline: the number of notes", note_count
        yield "prior_codes", "Baseline: which CCS categories were coded in the lookback", study.prior_codes

    described, curves, limit = [], {}, config.evaluation.max_sparse_columns
    if plan.tasks:
        for name, description, matrix in features():
            described.append(Described(name, matrix.shape[1], description))
            with job.engine_step(f"Evaluating {name}") as engine:
                curves[name] = learning_curve(engine, plan, matrix, limit)
    with job.engine_step("Evaluating notes and codes together") as engine:
        added = measure_added_value(
            engine,
            plan,
            curves,
            featurized.matrix,
            study.prior_codes,
            max_sparse_columns=limit,
            reading_codes=featurized.reading_codes,
        )
    test_after = cohort.test_after and cohort.test_after.astimezone(ZoneInfo(config.timezone))
    design = StudyDesign(cohort.name, study.horizons, test_after, has_synthetic_notes(config))
    results, comparisons = results_table(plan, curves), comparisons_table(plan, curves)
    return Findings(
        config.evaluation, plan, described, results, comparisons, relatedness, study.remarks, design, added
    )


def _why_nothing(plan: Plan) -> Iterator[str]:
    """Gives each task's first obstacle, with the reason that took most of its rows if that was over half."""
    for task, skipped in {each.task: each for each in reversed(plan.skipped)}.items():
        steps = plan.attrition.get(task, {"": 0})
        reason = min(steps, key=steps.__getitem__)
        is_main = -2 * steps[reason] > max(steps.values())
        yield f"{skipped}" + (f" ({reason.lower()}: {-steps[reason]:,} rows)." if is_main else ".")
    yield "`evaluation.tasks` names the tasks, and `evaluation.sizes` the numbers of training patients."


def _relatedness(job: Job[EvaluationSettings], featurized: Featurized) -> pd.DataFrame:
    from noterep.evaluation.relatedness import Relatedness, relatedness

    paths, rows = job.config.evaluation.relations, []
    relations = [(path, *named) for path in paths for named in read_relations(path).items()]
    names = [name for name in featurized.numbers if read_spec(featurized.spec(name)).has_concept_vectors]
    if relations and not names:
        raise InputError("evaluation.relations: none of the feature sets has concept vectors to test.")
    for name in names if relations else ():
        with job.progress.step(f"Testing the relatedness of {name}"):
            model = featurized.model(name)
            tokens, vectors = model.tokens.to_pylist(), model.concept_vectors()
            for path, relation, pairs in relations:
                found = relatedness(tokens, vectors, pairs, f"{path}, for {name}")
                rows.append((name, relation, *astuple(found)))
    return pd.DataFrame(
        rows, columns=["feature_set", "relation", *(each.name for each in fields(Relatedness))]
    )


def chosen_feature_sets(config: EvaluationSettings) -> dict[str, Spec]:
    names = config.evaluation.feature_sets or list(config.feature_sets)
    if unknown := [name for name in names if name not in config.feature_sets]:
        raise InputError(f"evaluation.feature_sets: {', '.join(unknown)} is not under `feature_sets`.")
    if taken := [name for name in names if name in BASELINES]:
        raise InputError(f"feature_sets: {taken[0]} is the name of a baseline. Choose another.")
    if not names:
        raise InputError("feature_sets: there is none to evaluate.")
    return {name: config.feature_sets[name] for name in names}


def _spell(spec: dict) -> str:
    """Describes a feature set's settings in a line, less its paths, which may hold credentials."""
    if "parts" in spec:
        return " + ".join(map(_spell, spec["parts"]))
    settings = [
        f"{key} {_spell_value(value)}"
        for key, value in spec.items()
        if key not in ("kind", "path", "vectors") and value is not None
    ]
    return spec["kind"] + (f" ({', '.join(settings)})" if settings else "")


def _spell_value(value: object) -> str:
    if isinstance(value, dict):
        return _spell(value)
    return "+".join(value) if isinstance(value, list) else str(value)
