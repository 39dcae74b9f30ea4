"""`featurize`: one vector for each cohort row, from each version that is in use or waiting."""

from noterep.errors import InputError
from noterep.hashing import fingerprint
from noterep.pipeline.annotate import catch_up
from noterep.pipeline.cohort import update_cohort
from noterep.pipeline.job import Job
from noterep.pipeline.latest import update_latest
from noterep.pipeline.vectors import vectors_of
from noterep.warehouse.tables import SCHEMAS, version_table


def featurize(job: Job) -> None:
    require_fitted(job)
    update_cohort(job)
    for name in job.config.feature_sets:
        stored = job.warehouse.state.feature_sets[name]
        for number in sorted({stored.promoted, stored.newest}):
            _featurize_cohort(job, name, number)
        if stored.versions[stored.promoted].refreshed is None:
            bring_up_to_date(job, name, stored.promoted)


def require_fitted(job: Job) -> None:
    if unfitted := [name for name in job.config.feature_sets if name not in job.warehouse.state.feature_sets]:
        raise InputError(f"{', '.join(unfitted)}: not fitted yet. Run `noterep run` first.")


def bring_up_to_date(job: Job, name: str, number: int) -> None:
    """A version that is put to use has every vector that its predecessor had."""
    _featurize_cohort(job, name, number)
    if last_refresh := job.warehouse.state.last_refresh:
        update_latest(job, name, number, last_refresh)


def _featurize_cohort(job: Job, name: str, number: int) -> None:
    warehouse, state = job.warehouse, job.warehouse.state
    version, table = state.feature_sets[name].versions[number], version_table(name, number, "features")
    inputs = fingerprint(state.last_written("notes"), state.last_written("cohort"))
    if version.featurized == inputs:
        return
    catch_up(job, version.annotator)
    with job.progress.step(f"Featurizing {name}"):
        cohort = warehouse.read("cohort", SCHEMAS["cohort"].names)
        warehouse.write(table, vectors_of(job, name, number, cohort), replace=True)
    version.featurized = inputs
    n_notes = warehouse.read(table, ["n_notes"])["n_notes"].to_numpy()
    job.counts[f"features.{name}"] = {"rows": len(n_notes), "without_notes": int((n_notes == 0).sum())}
    job.progress.say(
        f"{name} v{number}: {len(n_notes):,} rows, {(n_notes == 0).sum():,} of them without notes"
    )
