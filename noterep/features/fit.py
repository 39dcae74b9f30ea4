"""`fit`: makes a new, immutable version of feature sets."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, partial
from importlib.metadata import version as installed_version
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.core.tracking import check_tracking
from noterep.core.words import WORD, is_word
from noterep.features.base import Representation, encodings_read_by
from noterep.features.corpus import Corpora, Fitting, TrainingCorpus
from noterep.features.definition import (
    LACKING,
    definition_of,
    digest_of,
    shared_settings,
    tokens_at_hand,
    tokens_of,
)
from noterep.features.encodings.encode import encode_all, encode_new_notes
from noterep.features.free_text import is_free_text
from noterep.features.kinds import fit_spec
from noterep.features.settings import FeatureSettings
from noterep.features.versions import (
    has_seen,
    last_number,
    save_model,
    served_numbers,
    version_folder,
    version_table,
)
from noterep.ingest.records import EVENTS, GIVEN
from noterep.job import Job
from noterep.nn.folder import Folder
from noterep.nn.learner import Weights
from noterep.nn.train import expect_training
from noterep.text.annotate import annotate_all
from noterep.timeline.codes import CODE
from noterep.timeline.cohort import update_cohorts
from noterep.timeline.population import held_out, population_end, population_rows
from noterep.timeline.stored import CohortRows, stored_cohort
from noterep.warehouse.state import FeatureSetState, Version


def fit_all(job: Job[FeatureSettings]) -> None:
    """Fits every feature set of the config. A version waits for `promote`, unless it is the first."""
    _prepare(job)
    _fit(job, list(job.config.feature_sets), promote=False)


def fit_changed(job: Job[FeatureSettings]) -> None:
    """Fits the feature sets that are new, are defined anew, or saw a patient who is now held out.

    A new version is promoted unless its feature set has been refreshed. A rollback is left in place.
    """
    _prepare(job)
    warehouse, state = job.warehouse, job.warehouse.state

    def is_fitted(name: str) -> bool:
        stored, definition = state.feature_sets.get(name), definition_of(job, name)
        if not stored or all(
            state.is_stale(version_folder(name, number), definition)
            for number in (stored.promoted, stored.newest)
        ):
            return False
        splits = ("validation", "test") if stored.versions[stored.newest].on_population else ("test",)
        if seen := has_seen(warehouse, name, stored.newest, held_out(_cohorts(job), splits)).sum():
            job.progress.say(f"{name} v{stored.newest} saw {seen:,} patients whom a cohort now holds out")
        return not seen

    _fit(job, [name for name in job.config.feature_sets if not is_fitted(name)], promote=True)


def check_can_fit(job: Job[FeatureSettings]) -> None:
    """Says what is missing before any work is done."""
    config = job.config
    check_tracking(config.tracking, config.warehouse)
    population_end(config)  # for its message
    for name, spec in config.feature_sets.items():
        for path in spec.files:
            digest_of(job, path)
        spec.check_usable()
        if spec.is_network:
            expect_training(job)
            if not (config.sources.events or job.warehouse.has(EVENTS)):
                raise InputError(f"{name} learns from diagnoses. Name them under `sources.events`.")


def _prepare(job: Job[FeatureSettings]) -> None:
    if not tokens_at_hand(job):
        raise InputError("The warehouse has no notes. Name them under `sources`, and run `noterep ingest`.")
    for spec in job.config.feature_sets.values():
        tokens_of(job, spec)  # for its message
    annotate_all(job, words="words" in job.config.tokens_asked_for)
    encode_all(job)
    update_cohorts(job)


def _cohorts(job: Job[FeatureSettings]) -> list[CohortRows]:
    return job.once(
        "cohorts", lambda: [stored_cohort(job.warehouse, name) for name in job.config.all_cohorts]
    )


def _population(job: Job[FeatureSettings], codes: bool) -> pa.Table:
    config, until = job.config, population_end(job.config)
    with job.engine_step("Finding the population") as engine:
        rows = population_rows(engine, job.warehouse, _cohorts(job), config.lookback, until, codes=codes)
    if len(rows) == 0:
        raise InputError(
            f"No training patient has a note before {until:%Y-%m-%d}. Check `test_after` and `population.until`."
            if until
            else "The cohort has no training patients."
        )
    return rows


def _code() -> str:
    """Names the running code: the release, and a fingerprint of the source, which tells a changed checkout from it."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return f"{installed_version('noterep')}+{fingerprint([path.read_text('utf-8') for path in sources])[:8]}"


def _fit(job: Job[FeatureSettings], names: Sequence[str], *, promote: bool) -> None:
    annotator = job.warehouse.state.annotator or GIVEN
    corpora = Corpora(job, annotator, partial(tokens_of, job), cache(partial(_population, job)))
    for name in names:
        spec, corpora.fitting = job.config.feature_sets[name], Fitting(name)
        corpus = corpora.reading(spec)
        for kind in spec.reads:
            if kind not in corpus.tokens:
                job.progress.say(f"{name}: {kind} are left out, since {LACKING[kind]}")
        try:
            model = fit_spec(spec, corpus)
        except InputError as error:
            if not job.config.is_optional(name):
                raise
            job.progress.say(f"{name}: passed over. {error}")
            continue
        number = _store(job, name, model, corpus)
        stored = job.warehouse.state.feature_sets[name]
        if promote and not served_numbers(job.warehouse.state, name):
            stored.promoted = number
        waiting = f"; `noterep promote CONFIG {name} {number}` puts it to use" * (stored.promoted != number)
        job.progress.say(f"{name}: fitted version {number}{waiting}")
        metrics = {"version": number, "tokens": len(model.tokens), "training_rows": len(corpus.rows)}
        networks = corpus.fitting.networks
        files = _network_files(job, networks) if job.config.tracking.enabled and networks else []
        job.track(f"fit {name}", metrics=metrics, curves=corpus.fitting.curves, artifacts=files)
    corpora.release()


def _store(job: Job[FeatureSettings], name: str, model: Representation, corpus: TrainingCorpus) -> int:
    """Stores a model as a feature set's next version, and gives its number."""
    warehouse, state, spec = job.warehouse, job.warehouse.state, job.config.feature_sets[name]
    number = last_number(state, name) + 1
    warehouse.write(version_table(name, number, "training_rows"), corpus.rows)
    stored = state.feature_sets.setdefault(name, FeatureSetState(promoted=number, versions={}))
    stored.versions[number] = Version(
        run=warehouse.run,
        created=datetime.now(UTC),
        code=_code(),
        spec=spec.model_dump(mode="json"),
        settings=shared_settings(job, spec),
        annotator=state.annotator or GIVEN,
        lookback_seconds=int(job.config.lookback.total_seconds()),
        model_tables=save_model(warehouse, name, number, model),
        tokens=corpus.tokens,
        until=population_end(job.config),
        on_population=True,
        encodings=encodings_read_by(model),
    )
    encode_new_notes(job, encodings_read_by(model))
    state.record(version_folder(name, number), definition_of(job, name))
    return number


def _network_files(job: Job[FeatureSettings], networks: dict[str, tuple[pa.Array, Weights]]) -> list[Path]:
    """Writes the networks' weights and their tokens as files for MLflow.

    Row `n` of a network's embeddings is that of line `n` of tokens.txt, or of tokens2.txt for a second network.
    Words and free text are not spelled there, since erasure does not reach MLflow.
    """
    folder = Folder(job.scratch())
    for name, (tokens, weights) in networks.items():
        shown = pc.if_else(is_word(tokens), WORD, pc.if_else(is_free_text(tokens), CODE, tokens))
        lines = (f"{token}\n" for token in shown.to_pylist())
        folder.write(f"tokens{name.removeprefix('gru')}.txt", "".join(lines).encode())
        folder.write_arrays(f"{name}.safetensors", weights)
    return sorted(Path(folder.location).iterdir())
