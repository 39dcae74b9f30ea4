"""A model's table `scores`. Each night adds a row for every living patient who has a vector.

A row keeps the parts of its log-odds, so the next night reads only the vectors that have changed.
"""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from noterep.core.arrays import (
    NEVER,
    TIME,
    as_array,
    mask,
    microseconds,
    to_lists,
    to_matrix,
    with_columns,
)
from noterep.features.latest import current_vectors, measure_current, update_latest
from noterep.features.vectors import zero_filled
from noterep.features.versions import version_table
from noterep.ingest.records import EVENT_REPLACEMENTS, EVENTS, NOTES, stream_current
from noterep.ingest.twins import distinct_ids
from noterep.job import Job
from noterep.models.settings import ModelSettings
from noterep.models.trained import Trained, load_trained, model_folder
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.selection import Selection
from noterep.warehouse.state import Night, State
from noterep.warehouse.tables import RUN, Table

SCORE_FIELDS = {"patient_id": pa.string(), "as_of": TIME, "risk": pa.float64(), "model_version": pa.int32()}
_DAY = timedelta(days=1) // timedelta(microseconds=1)
_BINS = 10
_FLOOR = 1e-4  # of a bin's share, so that an empty one counts as rare


def scores_table(name: str) -> Table:
    return Table(f"{model_folder(name)}/scores", SCORE_FIELDS | {"parts": pa.list_(pa.float64())})


def last_night(state: State, name: str) -> Night | None:
    return next(reversed(state.models[name].nights), None)


def every_night(state: State, name: str) -> Selection:
    """Selects a model's scores, less those that a later refresh as of the same time has replaced."""
    return Selection(scores_table(name), {RUN: [0, *(night.run for night in state.models[name].nights)]})


def read_night(warehouse: Warehouse, name: str, night: Night, where: pc.Expression | None = None) -> pa.Table:
    of_night = pc.field(RUN) == night.run
    return warehouse.read(scores_table(name), where=of_night if where is None else of_night & where)


def rescore_all(job: Job[ModelSettings]) -> None:
    """Brings the scores of the last refresh in line with the models and records as they now are."""
    state = job.warehouse.state
    if as_of := state.last_refresh:
        for name in state.models:
            with job.failing_alone():
                update_scores(job, name, as_of)


def update_scores(job: Job[ModelSettings], name: str, as_of: datetime) -> dict[str, float]:
    """Scores the patients as of a time, unless they have those scores, and measures how the scores drifted."""
    warehouse, state, table = job.warehouse, job.warehouse.state, scores_table(name)
    model = load_trained(warehouse, name)
    info = model.info
    for feature_set, number in info.features.items():
        update_latest(job, feature_set, number, as_of)
    vectors = [version_table(feature_set, number, "latest") for feature_set, number in info.features.items()]
    sources = [
        NOTES,
        EVENTS,
        EVENT_REPLACEMENTS,
        *vectors,
        *[state.cohorts[info.cohort].table] * bool(info.covariates),
    ]
    if not state.is_stale(table, inputs := state.inputs(*sources, settings=str(info.version), as_of=as_of)):
        return {}
    with job.progress.step(f"Scoring {name}"):
        night = last_night(state, name)
        before = read_night(warehouse, name, night) if night else table.schema.empty_table()
        having = [_with_vectors(warehouse, each) for each in vectors]
        patients = distinct_ids(having)
        patients = patients.filter(pc.invert(pc.is_in(patients, _dead(warehouse, as_of))))
        rows = with_columns(pa.table({"patient_id": patients}), index_time=pa.scalar(as_of, TIME))
        parts = _parts(
            warehouse,
            model,
            rows,
            having,
            before,
            night.run if night and night.version == info.version else 0,
        )
        scores = pa.table(
            [
                patients,
                rows["index_time"],
                expit(parts.sum(axis=1) + info.intercept),
                np.full(len(rows), info.version),
                to_lists(parts),
            ],
            schema=table.schema,
        )
        warehouse.write(table, scores)
    nights = [
        each for each in state.models[name].nights if (each.as_of, each.version) != (as_of, info.version)
    ]
    state.models[name].nights = [*nights, Night(as_of=as_of, version=info.version, run=warehouse.run)]
    state.record(table, inputs)
    job.counts[f"scores.{name}"] = {"patients": len(scores)}
    job.progress.say(f"model {name} v{info.version}: {len(scores):,} living patients scored")
    if not len(scores):
        job.progress.say(
            f"model {name}: no living patient has a note in the lookback before {as_of:%Y-%m-%d}. "
            "If the extract ends earlier, give its last day, as in `noterep refresh CONFIG --as-of 2024-01-31`."
        )
    return _drift(before, scores)


def _parts(
    warehouse: Warehouse, model: Trained, rows: pa.Table, having: list[pa.Array], before: pa.Table, since: int
) -> np.ndarray:
    """Gives each row's parts of its log-odds. `before` has those of the vectors up to the run `since`."""
    patients, parts = as_array(rows["patient_id"]), np.zeros((len(rows), len(model.info.widths)))
    earlier = pc.index_in(patients, as_array(before["patient_id"])).fill_null(-1).to_numpy()
    is_known = (earlier >= 0) & bool(since)
    if is_known.any():
        parts[is_known] = to_matrix(before["parts"])[earlier[is_known]]
    for place, (name, number) in enumerate(model.info.features.items()):
        table, weights = version_table(name, number, "latest"), model.feature_weights[name]
        has_vector = mask(pc.is_in(patients, having[place]))
        found, values = _scored_since(warehouse, table, weights, since, patients)
        if (has_vector & ~is_known & ~found).any():  # such as a patient whose death was a mistake
            found, values = _scored_since(warehouse, table, weights, 0, patients)
        parts[:, place] = np.where(found, values, parts[:, place]) * has_vector
    first = len(model.info.features)
    for place, inputs in enumerate(model.covariate_inputs(warehouse, rows), first):
        parts[:, place] = inputs @ model.weights_by_part[place]
    return parts


def _scored_since(
    warehouse: Warehouse, table: str, weights: np.ndarray, since: int, patients: pa.Array
) -> tuple[np.ndarray, np.ndarray]:
    """Tells which patients have got a vector since a run, and gives `weights @ vector` for each."""
    scored = measure_current(
        warehouse, table, lambda vectors: zero_filled(vectors, len(weights)) @ weights, since
    )
    values = scored["value"].take(pc.index_in(patients, as_array(scored["patient_id"])))
    return mask(values.is_valid()), values.fill_null(0).to_numpy()


def _with_vectors(warehouse: Warehouse, table: str) -> pa.Array:
    rows = current_vectors(table).read(warehouse, ["patient_id", "n_notes"])
    return as_array(rows.filter(pc.field("n_notes") > 0)["patient_id"])


def _dead(warehouse: Warehouse, as_of: datetime) -> pa.Array:
    """Lists the patients who died by a time, on its day if the hour is unknown, or on an unknown day."""
    dead, now = [], pa.scalar(as_of, TIME).value
    for deaths in stream_current(
        warehouse, EVENTS, ["patient_id", "event_time", "date_only"], pc.field("kind") == "death"
    ):
        times = microseconds(deaths["event_time"])
        dead.append(
            deaths["patient_id"].filter(
                (times == NEVER) | (times < now + 1 + (_DAY - 1) * mask(deaths["date_only"]))
            )
        )
    return distinct_ids(dead)


def _drift(before: pa.Table, after: pa.Table) -> dict[str, float]:
    """Describes a night's risks, and how they differ from the night before."""
    if len(after) == 0:
        return {}
    old, new = before["risk"].to_numpy(), after["risk"].to_numpy()
    metrics = {"mean_risk": new.mean()} | {f"risk_p{p}": np.percentile(new, p) for p in (50, 90, 99)}
    if len(old) == 0:
        return metrics
    edges = np.quantile(old, np.arange(1, _BINS) / _BINS)
    was, now = (
        np.maximum(np.bincount(np.searchsorted(edges, risks), minlength=_BINS) / len(risks), _FLOOR)
        for risks in (old, new)
    )
    own = before["risk"].take(pc.index_in(after["patient_id"], as_array(before["patient_id"])))
    change = pc.mean(pc.abs(pc.subtract(after["risk"], own))).as_py()
    return metrics | {"risk_drift": (now - was) @ np.log(now / was), "mean_risk_change": change or 0.0}
