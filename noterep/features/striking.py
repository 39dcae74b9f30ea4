"""After an erasure, takes the words and free text that too few of the other patients have out of each vocabulary.

A placeholder that no note has takes a word's place, so that every column and weight stays where it was.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, with_columns
from noterep.core.words import is_word, keys_of
from noterep.features.featurize import invalidate_version
from noterep.features.free_text import count_free_text, is_free_text
from noterep.features.versions import join_of, version_table
from noterep.features.word_counts import count_words
from noterep.ingest.merges import Merges
from noterep.warehouse.discard import discard_rows
from noterep.warehouse.tables import RUN
from noterep.warehouse.writer import Writer


def strike_rare_words(warehouse: Writer, fitted_on: Collection[str]) -> dict[str, int]:
    """Strikes words from the versions that saw the erased patients, who must be hidden, and counts them."""
    struck = {}
    for name, feature_set in warehouse.state.feature_sets.items():
        for number, version in feature_set.versions.items():
            if version.tokens != ("concepts",) and (label := f"{name} v{number}") in fitted_on:
                struck[label] = _strike(warehouse, name, number)
    return {label: count for label, count in struck.items() if count}


def _strike(warehouse: Writer, name: str, number: int) -> int:
    state = warehouse.state
    tables = [version_table(name, number, table) for table in state.version_of(name, number).model_tables]
    tokens_in = {
        table: as_array(warehouse.read(table, ["token"])["token"])
        for table in tables
        if "token" in warehouse.schema(table).names
    }
    tokens = pc.unique(pa.chunked_array(tokens_in.values(), pa.string()))
    rare = _rare(warehouse, name, number, tokens)
    placeholders = pa.array([f"erased/{warehouse.run}.{place}" for place in range(len(rare))], pa.string())
    for table, own in tokens_in.items():
        if pc.any(pc.is_in(own, rare)).as_py():
            rows = warehouse.read_in_order(table)
            renamed = pc.coalesce(placeholders.take(pc.index_in(rows["token"], rare)), rows["token"])
            warehouse.write_in_order(table, with_columns(rows, token=renamed), replace=True)
            discard_rows(state, table, f"{RUN} < {warehouse.run}")
            invalidate_version(state, name, number)  # the few other patients with those words lose them too
    return len(rare)


def _rare(warehouse: Writer, name: str, number: int, tokens: pa.Array) -> pa.Array:
    """Picks the words and the free text that fewer patients have in a version's training rows than it asked for."""
    version = warehouse.state.version_of(name, number)
    rows = warehouse.read(version_table(name, number, "training_rows"))
    rows = with_columns(rows, patient_id=Merges.stored(warehouse).follow(rows["patient_id"]))
    words, texts = tokens.filter(is_word(tokens)), tokens.filter(is_free_text(tokens))
    if not (candidates := pa.concat_arrays([words, texts])):
        return candidates
    keys, patients = keys_of(words), np.zeros(len(candidates), np.int64)
    # An encoder's vectors travel as further rows of the same notes, which have no words.
    for windows in replace(join_of(warehouse, version), encodings=()).windows(rows):
        notes = windows.seen_notes().sort_by("patient_id")
        if len(words):
            patients[: len(words)] += _patients_with(keys, count_words(notes), "key")
        patients[len(words) :] += _patients_with(texts, count_free_text(notes), "token")
    return candidates.filter(patients < version.settings["vocabulary"]["min_patients"])


def _patients_with(wanted: pa.Array | np.ndarray, counts: pa.Table, column: str) -> np.ndarray:
    return counts["n_patients"].take(pc.index_in(wanted, as_array(counts[column]))).fill_null(0).to_numpy()
