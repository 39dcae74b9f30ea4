"""Retires a feature set or one of its versions, with all that no other version needs."""

from collections.abc import Collection

import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.features.encodings.stored import retire_encodings
from noterep.features.versions import (
    COOCCURRENCE,
    VOCABULARY,
    feature_set_folder,
    last_number,
    version_folder,
)
from noterep.ingest.records import GIVEN
from noterep.text.retiring import retire_annotator, retire_words
from noterep.warehouse.discard import discard_folder, discard_rows
from noterep.warehouse.state import State, Version
from noterep.warehouse.tables import RUN
from noterep.warehouse.writer import Writer


def retire_feature_set(
    warehouse: Writer, name: str, number: int | None, configured: Collection[str]
) -> list[str]:
    """Discards one version, or without a number all, and says what goes. `configured` are the config's names."""
    state = warehouse.state
    if _is_dropped(state, name, number):
        return [f"{name}{f' v{number}' if number else ''} was dropped earlier."]
    state.version_of(name, number)  # for its message
    stored = state.feature_sets[name]
    numbers = sorted(stored.versions) if number is None else [number]
    if number == stored.promoted and len(stored.versions) > 1:
        raise InputError(
            f"{name} v{number} is in use. Promote another version first, or leave the number out to drop them all."
        )
    gone = [stored.versions.pop(each) for each in numbers]
    state.dropped_versions[name] = max(*numbers, state.dropped_versions.get(name, 0))
    if stored.versions:
        discard_folder(state, version_folder(name, numbers[0]))
    else:
        discard_folder(state, feature_set_folder(name))
        del state.feature_sets[name]

    kept = [version for each in state.feature_sets.values() for version in each.versions.values()]
    said = [
        f"Dropped {name} {', '.join(f'v{each}' for each in numbers)}: weights, vectors and training rows."
    ]
    said += _retire_counts(warehouse, gone, kept) + _retire_annotators(state, gone, kept)
    said += _retire_words(state, gone, kept) + retire_encodings(state, gone)
    if name in configured and not stored.versions:
        said.append(
            f"The config still names {name}, so `run` would fit it again. Take it out of `feature_sets`."
        )
    elif name in configured and numbers[0] > stored.newest:
        said.append(
            f"If the config still has the settings of v{number}, `run` fits them again and promotes that."
        )
    return said


def _is_dropped(state: State, name: str, number: int | None) -> bool:
    versions = state.feature_sets[name].versions if name in state.feature_sets else {}
    return (
        not versions if number is None else 1 <= number <= last_number(state, name) and number not in versions
    )


def _retire_counts(warehouse: Writer, gone: list[Version], kept: list[Version]) -> list[str]:
    """Discards vocabularies and co-occurrence counts, which the versions that one run fitted have in common."""
    state, said = warehouse.state, []
    for run in sorted({version.run for version in gone}):
        others, of_run = [version for version in kept if version.run == run], pc.field(RUN) == run
        if not others and warehouse.has(VOCABULARY) and warehouse.dataset(VOCABULARY, of_run).count_rows():
            discard_rows(state, VOCABULARY, f"{RUN} = {run}")
            said.append(f"Dropped the vocabulary of run {run}.")
        windows = set(warehouse.read(COOCCURRENCE, ["window"], of_run)["window"].to_pylist())
        for window in sorted(windows - {version.spec.get("window") for version in others}):
            discard_rows(state, COOCCURRENCE, f'{RUN} = {run} AND "window" = {window}')
            said.append(f"Dropped the co-occurrence counts of run {run}, in windows of {window}.")
    return said


def _retire_annotators(state: State, gone: list[Version], kept: list[Version]) -> list[str]:
    in_use = {GIVEN, state.annotator, *(version.annotator for version in kept)}
    unused = sorted({version.annotator for version in gone} - in_use)
    for fingerprint in unused:
        retire_annotator(state, fingerprint)
    return [
        f"Dropped the annotator {each} with its mentions and tokens. No job runs it again." for each in unused
    ]


def _retire_words(state: State, gone: list[Version], kept: list[Version]) -> list[str]:
    in_use = {version.annotator for version in kept if "words" in version.tokens}
    unused = sorted({version.annotator for version in gone} - in_use)
    return [f"Dropped the words of the annotator {each}." for each in unused if retire_words(state, each)]
