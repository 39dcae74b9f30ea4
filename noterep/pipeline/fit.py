"""`fit`: makes a new, immutable version of feature sets."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import pyarrow as pa

from noterep.errors import InputError
from noterep.evaluation.tracking import check_tracking
from noterep.hashing import fingerprint
from noterep.pipeline.annotate import annotate
from noterep.pipeline.cohort import update_cohort
from noterep.pipeline.job import Job
from noterep.representations import representation_of
from noterep.training.extra import require_networks
from noterep.training.folder import Folder
from noterep.training.learner import Weights
from noterep.warehouse.models import save_model
from noterep.warehouse.state import FeatureSetState, Version
from noterep.warehouse.tables import GIVEN, version_table


def fit(job: Job) -> None:
    """Every feature set of the config. A version waits for `promote`, unless it is the first."""
    check_can_fit(job)
    _prepare(job)
    _fit(job, list(job.config.feature_sets), promote=False)


def fit_changed(job: Job) -> None:
    """The feature sets that are new or defined anew, promoted at once. A rollback is left in place."""
    _prepare(job)
    changed = []
    for name in job.config.feature_sets:
        stored = job.warehouse.state.feature_sets.get(name)
        known = (
            [stored.versions[number].definition for number in (stored.promoted, stored.newest)]
            if stored
            else []
        )
        if _definition(job, name) not in known:
            changed.append(name)
    _fit(job, changed, promote=True)


def check_can_fit(job: Job) -> None:
    """What is missing is said before any work is done."""
    config = job.config
    check_tracking(config.tracking, config.warehouse)
    for name, spec in config.feature_sets.items():
        for path in spec.files:
            job.digest_of(path)
        if spec.is_network:
            require_networks()
            if not (config.sources.events or job.warehouse.has("events")):
                raise InputError(f"{name} learns from diagnoses. Name them under `sources.events`.")


def _prepare(job: Job) -> None:
    if not job.warehouse.has("notes"):
        raise InputError("The warehouse has no notes. Name them under `sources`, and run `noterep ingest`.")
    annotate(job)
    update_cohort(job)


def _settings(job: Job) -> dict[str, Any]:
    """What shapes a feature set, besides its own entry and the annotator."""
    config = job.config
    return {"vocabulary": config.vocabulary.model_dump(), "seed": config.seed}


def _definition(job: Job, name: str) -> str:
    spec, config = job.config.feature_sets[name], job.config
    # Defaults are left out, so that a release which adds a setting does not fit everything again.
    settings = json.dumps(spec.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
    for path in spec.files:  # a file counts by its contents, wherever it lies
        settings = settings.replace(json.dumps(path), job.digest_of(path))
    return fingerprint(
        settings, _settings(job), job.warehouse.state.annotator, config.cohort.lookback.total_seconds()
    )


def _code() -> str:
    """The release, and a fingerprint of the source, which tells a changed checkout from it."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{installed_version('noterep')}+{fingerprint([path.read_text('utf-8') for path in sources])[:8]}"


def _fit(job: Job, names: Sequence[str], *, promote: bool) -> None:
    if not names:
        return
    from noterep.pipeline.corpus import Fitting, TrainingCorpus

    warehouse, state = job.warehouse, job.warehouse.state
    annotator = state.annotator or GIVEN
    corpus = TrainingCorpus(job, annotator)
    for name in names:
        spec, corpus.fitting = job.config.feature_sets[name], Fitting(name)
        model = representation_of(spec.kind).fit(spec, corpus)
        number = state.feature_sets[name].newest + 1 if name in state.feature_sets else 1
        warehouse.write(version_table(name, number, "training_rows"), corpus.rows_seen())
        stored = state.feature_sets.setdefault(name, FeatureSetState(promoted=number, versions={}))
        stored.versions[number] = Version(
            run=warehouse.run,
            created=datetime.now(UTC),
            code=_code(),
            spec=spec.model_dump(mode="json"),
            definition=_definition(job, name),
            settings=_settings(job),
            annotator=annotator,
            lookback_seconds=int(job.config.cohort.lookback.total_seconds()),
            model_tables=save_model(warehouse, name, number, model),
        )
        if promote:
            stored.promoted = number
        waiting = (
            "" if stored.promoted == number else f"; `noterep promote CONFIG {name} {number}` puts it to use"
        )
        job.progress.say(f"{name}: fitted version {number}{waiting}")
        metrics = {"version": number, "tokens": len(model.tokens), "training_rows": len(corpus.rows)}
        files = (
            _network_files(job, corpus.vocabulary().tokens, corpus.fitting.networks)
            if job.config.tracking.enabled
            else []
        )
        job.track(f"fit {name}", metrics=metrics, curves=corpus.fitting.curves, artifacts=files)


def _network_files(job: Job, tokens: pa.Array, networks: dict[str, Weights]) -> list[Path]:
    """For MLflow. Row `n` of a network's embeddings is that of line `n` of tokens.txt."""
    if not networks:
        return []
    folder = Folder(job.scratch())
    folder.write("tokens.txt", "".join(f"{token}\n" for token in tokens.to_pylist()).encode())
    for name, weights in networks.items():
        folder.write_arrays(f"{name}.safetensors", weights)
    return sorted(Path(folder.location).iterdir())
