"""`featurize`: one vector for each cohort row, from each version that is in use or waiting."""

from noterep.core.errors import InputError
from noterep.features.latest import update_latest
from noterep.features.settings import FeatureSettings
from noterep.features.vectors import vectors_of
from noterep.features.versions import join_of, load_model, version_table
from noterep.ingest.records import NOTES
from noterep.ingest.rewriting import clear
from noterep.job import Job
from noterep.text.annotate import catch_up
from noterep.text.stored import has_annotated
from noterep.timeline.cohort import update_cohort
from noterep.timeline.join import token_bytes
from noterep.timeline.rows import COHORT
from noterep.warehouse.state import State

_JOIN_COPIES = 2  # of the tokens, in a shuffle's input and its output
_COUNTING_COPIES = 3  # what a fit's co-occurrence counts take besides, in the same unit


def expect_vectors(job: Job[FeatureSettings], *, fitting: bool = False) -> None:
    """Tells the job how much memory joining rows with their notes would take in this process, and fitting on them."""
    warehouse, state = job.warehouse, job.warehouse.state
    unread = (
        warehouse.stored_bytes(NOTES, has_annotated(state, state.annotator or "")) if state.last_prose else 0
    )
    job.engines.expect((_JOIN_COPIES + _COUNTING_COPIES * fitting) * (token_bytes(warehouse) + unread))


def require_fitted(job: Job[FeatureSettings]) -> None:
    if unfitted := [name for name in job.config.feature_sets if name not in job.warehouse.state.feature_sets]:
        raise InputError(f"{', '.join(unfitted)}: not fitted yet. Run `noterep run` first.")


def featurize_all(job: Job[FeatureSettings]) -> None:
    """Brings the cohort up to date, and then its vectors for each feature set of the config."""
    require_fitted(job)
    update_cohort(job)
    state = job.warehouse.state
    for name in job.config.feature_sets:
        stored = state.feature_sets[name]
        for number in sorted({stored.promoted, stored.newest}):
            _featurize_cohort(job, name, number)
        if version_table(name, stored.promoted, "latest") not in state.built_from:
            bring_up_to_date(job, name, stored.promoted)


def bring_up_to_date(job: Job[FeatureSettings], name: str, number: int) -> None:
    """Gives a version that is put to use every vector that its predecessor had."""
    _featurize_cohort(job, name, number)
    if last_refresh := job.warehouse.state.last_refresh:
        update_latest(job, name, number, last_refresh)


def rebuild_vectors(job: Job[FeatureSettings], *, anew: bool) -> None:
    """Brings the promoted versions up to date after a repair. `anew` first drops every version's current vectors."""
    warehouse, state = job.warehouse, job.warehouse.state
    for name, stored in state.feature_sets.items():
        for table in (version_table(name, number, "latest") for number in stored.versions):
            if table in state.built_from and (anew or not state.last_refresh):
                clear(warehouse, table)
                del state.built_from[table]
        if warehouse.has(version_table(name, stored.promoted, "features")):
            bring_up_to_date(job, name, stored.promoted)


def invalidate_vectors(state: State) -> None:
    """Makes the next `featurize` and `refresh` compute every stored vector again."""
    for name, feature_set in state.feature_sets.items():
        for number in feature_set.versions:
            for table in ("features", "latest"):
                state.invalidate(version_table(name, number, table), NOTES)


def _featurize_cohort(job: Job[FeatureSettings], name: str, number: int) -> None:
    warehouse, state = job.warehouse, job.warehouse.state
    version, table = state.version_of(name, number), version_table(name, number, "features")
    if not state.is_stale(table, inputs := state.inputs(NOTES, COHORT)):
        return
    catch_up(job, version.annotator)
    with job.engine_step(f"Featurizing {name}") as engine:
        cohort, model = warehouse.read(COHORT, COHORT.schema.names), load_model(warehouse, name, number)
        join = join_of(warehouse, version)
        warehouse.write(table, vectors_of(join, *join.sides(engine, cohort), model), replace=True)
    state.record(table, inputs)
    n_notes = warehouse.read(table, ["n_notes"])["n_notes"].to_numpy()
    job.counts[f"features.{name}"] = {"rows": len(n_notes), "without_notes": int((n_notes == 0).sum())}
    job.progress.say(
        f"{name} v{number}: {len(n_notes):,} rows, {(n_notes == 0).sum():,} of them without notes"
    )
