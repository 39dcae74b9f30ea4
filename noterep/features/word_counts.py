"""Finds the words that enough notes and patients have. They are counted by their keys, and only then spelled."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from noterep.core.arrays import as_array, complete_groups, run_offsets
from noterep.core.words import unpack
from noterep.engine.dataset import Dataset, Engine, Tables
from noterep.ingest.records import NOTES
from noterep.text.words import spell
from noterep.warehouse.reader import Warehouse

# `version` is that of a note which has the word.
_COUNTS = pa.schema(dict.fromkeys(("key", "n_notes", "n_patients", "version"), pa.int64()))
_SPELLED = pa.schema({"key": pa.int64(), "token": pa.string()})


def common_words(
    warehouse: Warehouse, notes: Dataset, fewest_notes: int, fewest_patients: int, size: float
) -> pa.Table:
    """Gives the `token` and `n_notes` of each word that so many notes and patients have.

    Each patient's notes must lie together. `size` is about how many bytes the notes take.
    """

    def count(tables: Tables) -> Tables:
        yield _summed(map(count_words, complete_groups(tables, "patient_id")))

    partitions = notes.engine.partitions_for(size / 20)
    partial = notes.select(["patient_id", "version", "words"]).map_partitions(count, _COUNTS)
    together = partial.shuffle(lambda rows: (rows["key"].to_numpy() >> 1) % partitions, partitions, ["key"])
    is_common = (pc.field("n_notes") >= fewest_notes) & (pc.field("n_patients") >= fewest_patients)
    words = together.map_groups("key", lambda rows: [_summed([rows])], _COUNTS).filter(is_common).collect()
    spelled = _spelled(notes.engine, warehouse, words)
    places = pc.index_in(words["key"], as_array(spelled["key"]))
    return pa.table({"token": spelled["token"].take(places), "n_notes": words["n_notes"]}).drop_null()


def count_words(notes: pa.Table) -> pa.Table:
    """Counts the notes and the patients that have each word. Each patient's notes must lie together."""
    offsets, keys = unpack(notes["words"])
    encoded = pa.array(keys).dictionary_encode()
    ids, width = encoded.indices.to_numpy(), len(encoded.dictionary)
    by_note = csr_array((np.ones(len(ids), np.int32), ids, offsets), (len(notes), width))
    starts = run_offsets(notes["patient_id"])
    owns = csr_array(
        (np.ones(len(notes), np.int32), np.arange(len(notes)), starts), (len(starts) - 1, len(notes))
    )
    # Words are numbered as they first appear, so the highest number so far rises at each new one.
    firsts = np.searchsorted(np.maximum.accumulate(ids), np.arange(width, dtype=ids.dtype))
    columns = [
        encoded.dictionary,
        np.bincount(ids, minlength=width),
        np.bincount((owns @ by_note).indices, minlength=width),
        notes["version"].take(np.searchsorted(offsets, firsts, "right") - 1),
    ]
    return pa.table(columns, schema=_COUNTS)


def _summed(parts: Iterable[pa.Table]) -> pa.Table:
    sums = [("n_notes", "sum"), ("n_patients", "sum"), ("version", "first")]
    rows = pa.concat_tables([_COUNTS.empty_table(), *parts])
    return rows.group_by("key", use_threads=False).aggregate(sums).rename_columns(_COUNTS.names)


def _spelled(engine: Engine, warehouse: Warehouse, words: pa.Table) -> pa.Table:
    """Reads the words' spellings from the notes that were found to have them."""
    shared = engine.share(words.select(["key", "version"]))

    def spell_own(notes: pa.Table) -> pa.Table:
        own = shared.value.filter(pc.field("version").isin(as_array(notes["version"])))
        tokens = spell(notes["text"], own["key"].to_numpy())
        return pa.table([list(tokens), list(tokens.values())], schema=_SPELLED)

    is_example = pc.field("version").isin(pc.unique(words["version"]))
    return warehouse.scan(engine, NOTES, ["version", "text"], is_example).map(spell_own, _SPELLED).collect()
