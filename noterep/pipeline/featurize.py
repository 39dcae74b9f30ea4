"""`featurize`: one vector for each cohort row, from each version that is in use or waiting."""

from noterep.errors import InputError
from noterep.hashing import fingerprint
from noterep.pipeline.annotate import catch_up
from noterep.pipeline.cohort import update_cohort
from noterep.pipeline.job import Job
from noterep.warehouse.models import load_model
from noterep.warehouse.tables import SCHEMAS, version_table


def featurize(job: Job) -> None:
    stored = job.warehouse.state.feature_sets
    if unfitted := [name for name in job.config.feature_sets if name not in stored]:
        raise InputError(f"{', '.join(unfitted)}: not fitted yet. Run `noterep fit` or `noterep run`.")
    update_cohort(job)
    for name in job.config.feature_sets:
        for number in sorted({stored[name].promoted, stored[name].newest}):
            featurize_version(job, name, number)


def featurize_version(job: Job, name: str, number: int) -> None:
    warehouse, state = job.warehouse, job.warehouse.state
    version = state.feature_sets[name].versions[number]
    inputs = fingerprint(state.last_written("notes"), state.last_written("cohort"))
    if version.featurized == inputs:
        return
    from noterep.stages import windows
    from noterep.stages.arrow import to_spark
    from noterep.warehouse.frames import read_tokens, token_partitions

    catch_up(job, version.annotator)
    spark, table = job.spark, version_table(name, number, "features")
    with job.progress.step(f"Featurizing {name}"):
        rows = to_spark(spark, warehouse.read("cohort", SCHEMAS["cohort"].names))
        notes = windows.of_patients_in(read_tokens(warehouse, spark, version.annotator), rows)
        model = load_model(warehouse, name, number)
        warehouse.write(
            table,
            windows.featurize(rows, notes, model, version.lookback, token_partitions(warehouse, spark)),
            replace=True,
        )
    version.featurized = inputs
    n_notes = warehouse.read(table, ["n_notes"])["n_notes"].to_numpy()
    job.counts[f"features.{name}"] = {"rows": len(n_notes), "without_notes": int((n_notes == 0).sum())}
    job.progress.say(
        f"{name} v{number}: {len(n_notes):,} rows, {(n_notes == 0).sum():,} of them without notes"
    )
