"""`featurize`: one vector for each cohort row, from each version that is in use or waiting."""

from collections.abc import Iterable
from itertools import product

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.core.settings import DEFAULT_COHORT
from noterep.features.encodings.encode import encode_new_notes, expect_encoding
from noterep.features.latest import update_latest
from noterep.features.settings import FeatureSettings
from noterep.features.vectors import vectors_of
from noterep.features.versions import (
    features_table,
    fitted_on,
    join_of,
    load_model,
    served_numbers,
    sources_of,
    version_table,
)
from noterep.ingest.records import EVENTS, NOTES
from noterep.ingest.rewriting import clear
from noterep.job import Job
from noterep.text.annotate import catch_up
from noterep.text.stored import has_annotated
from noterep.timeline.cohort import update_cohorts
from noterep.timeline.join import token_bytes
from noterep.timeline.rows import COHORT
from noterep.timeline.stored import stored_cohort
from noterep.warehouse.state import BuiltFrom, State

JOIN_COPIES = 2  # of the tokens, in a shuffle's input and its output
_COUNTING_COPIES = 3  # what a fit's co-occurrence counts take besides, in the same unit


def expect_vectors(job: Job[FeatureSettings], *, fitting: bool = False) -> None:
    """Tells the job how much memory joining rows with their notes would take in this process, and fitting on them."""
    warehouse, state = job.warehouse, job.warehouse.state
    unread = (
        warehouse.stored_bytes(NOTES, has_annotated(state, state.annotator or "")) if state.last_prose else 0
    )
    concepts, everything = token_bytes(warehouse), token_bytes(warehouse, job.config.tokens_asked_for)
    job.engines.expect(JOIN_COPIES * (everything + unread) + _COUNTING_COPIES * fitting * (concepts + unread))
    expect_encoding(job, fitting=fitting)


def require_fitted(state: State, names: Iterable[str]) -> None:
    if unfitted := [name for name in names if name not in state.feature_sets]:
        raise InputError(f"{', '.join(unfitted)}: not fitted yet. Run `noterep run` first.")


def featurize_all(job: Job[FeatureSettings]) -> None:
    """Brings the cohorts up to date, and then their vectors for each feature set of the config."""
    require_fitted(job.warehouse.state, names := job.config.expected_in(job.warehouse.state))
    update_cohorts(job)
    state = job.warehouse.state
    for name in names:
        stored = state.feature_sets[name]
        for number, cohort in product(sorted({stored.promoted, stored.newest}), job.config.all_cohorts):
            featurize_cohort(job, name, number, cohort)
        if stored.promoted not in served_numbers(state, name):
            _serve(job, name, stored.promoted)


def bring_up_to_date(job: Job[FeatureSettings], name: str, number: int) -> None:
    """Gives a version that is put to use every vector that its predecessor had."""
    for cohort in job.warehouse.state.cohorts:
        featurize_cohort(job, name, number, cohort)
    _serve(job, name, number)


def rebuild_vectors(job: Job[FeatureSettings], *, anew: bool) -> None:
    """Brings the versions in use up to date after a repair. `anew` first drops their current vectors."""
    warehouse, state = job.warehouse, job.warehouse.state
    for name, stored in state.feature_sets.items():
        for number in served_numbers(state, name):
            table = version_table(name, number, "latest")
            events_read = state.built_from[table].runs.get(EVENTS)
            has_lost_codes = events_read is not None and events_read < state.tables[EVENTS].since
            if anew or has_lost_codes or not state.last_refresh:
                clear(warehouse, table)
                del state.built_from[table]
            _serve(job, name, number)
        for cohort in state.cohorts:
            if warehouse.has(features_table(name, stored.promoted, cohort)):
                featurize_cohort(job, name, stored.promoted, cohort)


def invalidate_vectors(state: State) -> None:
    """Makes the next `featurize` and `refresh` compute every stored vector again."""
    for name, feature_set in state.feature_sets.items():
        for number in feature_set.versions:
            invalidate_version(state, name, number)


def invalidate_version(state: State, name: str, number: int) -> None:
    state.invalidate(version_table(name, number, "latest"), NOTES)
    for cohort in state.cohorts:
        state.invalidate(features_table(name, number, cohort), NOTES)


def is_featurized(state: State, name: str, number: int, cohort: str) -> bool:
    """Tells whether a version's stored vectors of a stored cohort are up to date."""
    return not state.is_stale(features_table(name, number, cohort), _inputs(state, name, number, cohort))


def has_rows_of(state: State, name: str, number: int, cohort: str) -> bool:
    """Tells whether a version has vectors for a cohort's stored rows, be they from before the newest notes."""
    built, table = state.built_from.get(features_table(name, number, cohort)), state.cohorts[cohort].table
    return built is not None and built.runs.get(table) == state.last_written(table)


def is_kept_up(state: State, name: str, number: int, cohort: str) -> bool:
    """Tells whether a version's vectors of a cohort are for its rows, and as new as any other version's."""
    others = (
        state.built_from.get(features_table(name, each, cohort)) for each in state.feature_sets[name].versions
    )
    newest = max((built.runs[NOTES] for built in others if built), default=0)
    return (
        has_rows_of(state, name, number, cohort)
        and state.has_read(features_table(name, number, cohort), NOTES) == newest
    )


def featurize_cohort(job: Job[FeatureSettings], name: str, number: int, cohort: str) -> None:
    warehouse, state = job.warehouse, job.warehouse.state
    version, table = state.version_of(name, number), features_table(name, number, cohort)
    encode_new_notes(job, version.encodings)
    if is_featurized(state, name, number, cohort):
        return
    catch_up(job, version.annotator)
    with job.engine_step(f"Featurizing {name}") as engine:
        stored, join = stored_cohort(warehouse, cohort), join_of(warehouse, version)
        rows = with_columns(
            stored.rows.select(COHORT.schema.names), fitted_on=fitted_on(warehouse, name, number, stored)
        )
        vectors = vectors_of(join, *join.sides(engine, rows), load_model(warehouse, name, number))
        warehouse.write(table, vectors, replace=True)
    state.record(table, _inputs(state, name, number, cohort))
    n_notes = warehouse.read(table, ["n_notes"])["n_notes"].to_numpy()
    key, of_cohort = ("", "") if cohort == DEFAULT_COHORT else (f".{cohort}", f" of {cohort}")
    job.counts[f"features.{name}{key}"] = {"rows": len(n_notes), "without_notes": int((n_notes == 0).sum())}
    job.progress.say(
        f"{name} v{number}: {len(n_notes):,} rows{of_cohort}, {(n_notes == 0).sum():,} of them without notes"
    )


def _inputs(state: State, name: str, number: int, cohort: str) -> BuiltFrom:
    return state.inputs(*sources_of(state.version_of(name, number)), state.cohorts[cohort].table)


def _serve(job: Job[FeatureSettings], name: str, number: int) -> None:
    if last_refresh := job.warehouse.state.last_refresh:
        update_latest(job, name, number, last_refresh)
