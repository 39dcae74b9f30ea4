"""What shapes a feature set: its settings, its files, and the kinds of token that the site has.

`run` fits a new version when this definition changes.
"""

import json
from pathlib import Path
from typing import Any

from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.features.kinds import Spec
from noterep.features.settings import FeatureSettings
from noterep.ingest.files import content_digest, list_files
from noterep.ingest.records import NOTES
from noterep.job import Job
from noterep.timeline.codes import has_codes
from noterep.timeline.population import population_end
from noterep.warehouse.state import BuiltFrom

LACKING = {
    "concepts": "the warehouse has no notes",
    "words": "no note has text",
    "codes": "the warehouse has no diagnosis, drug, procedure, flagged lab, birth or sex",
}


def tokens_at_hand(job: Job[FeatureSettings]) -> set[str]:
    """Tells which kinds of token the site has. It looks for codes only if some feature set asks for them."""
    warehouse = job.warehouse
    has = {
        "concepts": warehouse.has(NOTES),
        "words": warehouse.state.last_prose > 0,
        "codes": "codes" in job.config.tokens_asked_for and job.once("codes", lambda: has_codes(warehouse)),
    }
    return {kind for kind in has if has[kind]}


def tokens_of(job: Job[FeatureSettings], spec: Spec) -> tuple[str, ...]:
    """Gives the kinds of token that a feature set asks for and that the site has."""
    if not (tokens := tuple(filter(tokens_at_hand(job).__contains__, spec.reads))):
        raise InputError(
            f"A feature set of kind {spec.kind} has nothing to read, since "
            f"{' and '.join(LACKING[kind] for kind in spec.reads)}. Check `sources`, and its `tokens`."
        )
    return tokens


def digest_of(job: Job[FeatureSettings], path: str) -> str:
    """Hashes the contents of a file or a folder, once in a job."""

    def digest() -> str:
        if not Path(path).is_dir():
            return content_digest(path)
        return fingerprint([(file.name, content_digest(file.path)) for file in list_files(path)])

    return job.once(("digest", path), digest)


def shared_settings(job: Job[FeatureSettings], spec: Spec) -> dict[str, Any]:
    """Gives the settings that shape a feature set, besides its own entry and the annotator."""
    config, tokens = job.config, tokens_of(job, spec)
    settings = {"vocabulary": config.vocabulary.shaping(tokens), "seed": config.seed}
    if left_out := [kind for kind in spec.reads if kind not in tokens]:
        settings["left out"] = left_out  # so that `run` fits anew when they come
    return settings | ({"until": until.isoformat()} if (until := population_end(config)) else {})


def definition_of(job: Job[FeatureSettings], name: str) -> BuiltFrom:
    """Names all the settings that shape a feature set. New data alone does not call for a new fit."""
    spec, config = job.config.feature_sets[name], job.config
    # Defaults are left out, so that a release which adds a setting does not fit everything again.
    settings = json.dumps(spec.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
    for path in spec.files:  # a file counts by its contents, wherever it lies
        settings = settings.replace(json.dumps(path), digest_of(job, path))
    lookback = config.lookback.total_seconds()
    return BuiltFrom(
        settings=fingerprint(settings, shared_settings(job, spec), job.warehouse.state.annotator, lookback)
    )
