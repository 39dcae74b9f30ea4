"""Turns the chunks, assertions and codes of a Spark NLP pipeline into mentions."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask
from noterep.core.errors import InputError
from noterep.core.tokens import FLAGS, RESERVED
from noterep.text.annotator import Annotator
from noterep.text.context import CUED_FLAGS
from noterep.text.items import NO_PHRASE
from noterep.text.matcher import match
from noterep.text.mentions import Found
from noterep.text.tokenizer import tokenize

_KEY = ["note", "begin", "end"]
_UNRESOLVED = pa.array(["", "NONE"])


def to_mentions(
    texts: pa.Array,
    annotations: Mapping[str, pa.ListArray],
    dictionary: Annotator,
    labels: Mapping[str, Sequence[str]],
) -> pa.ListArray:
    """Turns a pipeline's annotations into a list of mentions for each text.

    `annotations` has `chunks`, and perhaps `assertions` and `concepts`: lists of (begin, end, result).
    """
    rows = _rows(annotations["chunks"], "chunks").select(_KEY)
    for kind in annotations.keys() - {"chunks"}:
        rows = rows.join(_rows(annotations[kind], kind), _KEY, use_threads=False)
    rows = rows.sort_by([(name, "ascending") for name in _KEY])
    notes = rows["note"].to_numpy()
    spans, words = _in_code_points(texts, notes, np.stack([rows["begin"], pc.add(rows["end"], 1)]))

    concept_ids = _resolved(rows["concepts"]) if "concepts" in annotations else _looked_up(words, dictionary)
    keep = mask(concept_ids.is_valid()) & (spans[0] < spans[1])
    concepts = pc.index_in(concept_ids, dictionary.lexicon.concept_ids).fill_null(-1).to_numpy()
    found, phrases = _read_around(texts, notes, spans, concepts, dictionary), dictionary.rules.phrases
    if "assertions" in annotations:
        phrases = _apply_assertions(found.cues, phrases, rows["assertions"].combine_chunks(), labels)
    kept = Found(*(column[..., keep] for column in vars(found).values()))
    counts = np.bincount(notes[keep], minlength=len(texts))
    return kept.as_lists(counts, concept_ids.filter(keep), phrases, dictionary.rules.section_names)


def _rows(lists: pa.ListArray, name: str) -> pa.Table:
    """Flattens lists of annotations into one row for each distinct span, with its first result."""
    rows = pa.Table.from_struct_array(lists.flatten()).append_column("note", pc.list_parent_indices(lists))
    rows = rows.group_by(_KEY, use_threads=False).aggregate([("result", "first")])
    return rows.rename_columns({"result_first": name})


def _in_code_points(texts: pa.Array, notes: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, pa.Array]:
    """Converts spans from UTF-16 units to code points, and also gives the text of each."""
    spans, words = units.astype(np.int32), []
    bounds = np.searchsorted(notes, np.arange(len(texts) + 1))
    for note in np.unique(notes):
        text, own = texts[note].as_py(), spans[:, bounds[note] : bounds[note + 1]]
        if not text.isascii():
            wide = np.flatnonzero(np.frombuffer(text.encode("utf-32-le"), np.uint32) > 0xFFFF)
            own -= np.searchsorted(wide + np.arange(len(wide)) + 1, own).astype(np.int32)
        np.clip(own, 0, len(text), out=own)
        words += [text[start:end] for start, end in own.T.tolist()]
    return spans, pa.array(words, pa.large_string())


def _read_around(
    texts: pa.Array, notes: np.ndarray, spans: np.ndarray, concepts: np.ndarray, dictionary: Annotator
) -> Found:
    """Reads the context of each chunk by the dictionary's rules. A chunk without a word has none."""
    n, done = len(notes), 0
    cues = np.full((len(CUED_FLAGS), n), NO_PHRASE, np.int32)
    found = Found(spans, cues, np.full(n, -1), np.full(n, np.nan), np.zeros(n, np.int8))
    for tokens in tokenize(texts):
        sizes = np.diff(tokens.bounds)
        place = np.repeat(np.arange(done, done + len(sizes)), sizes) << 32
        rows = np.arange(*np.searchsorted(notes, [done, done + len(sizes)]))
        firsts = np.searchsorted(place | tokens.end, notes[rows] << 32 | spans[0, rows], "right")
        stops = np.searchsorted(place | tokens.start, notes[rows] << 32 | spans[1, rows])
        has_words = firsts < stops
        rows = rows[has_words]
        own = dictionary.read_around(tokens, firsts[has_words], stops[has_words], concepts[rows]).context
        cues[:, rows], found.section[rows] = own.cues, own.section
        found.value[rows], found.level[rows] = own.value, own.level
        done += len(sizes)
    return found


def _apply_assertions(
    cues: np.ndarray, phrases: pa.Array, assertions: pa.Array, labels: Mapping[str, Sequence[str]]
) -> pa.Array:
    """Overwrites the cues of the chunks that have a label. Gives the phrases with the labels appended."""
    names = pa.array(list(labels), pa.string())
    places = pc.index_in(pc.utf8_lower(assertions), names)
    if unknown := places.null_count - assertions.null_count:
        raise InputError(
            f"annotator: {unknown:,} assertions have a label that `labels` does not give flags for."
        )
    is_labelled, found = mask(places.is_valid()), places.drop_null().to_numpy()
    for row, flag in enumerate(FLAGS):
        sets_flag = np.array([flag in flags for flags in labels.values()])
        cues[row, is_labelled] = np.where(sets_flag[found], len(phrases) + found, NO_PHRASE)
    return pa.concat_arrays([phrases, names])


def _resolved(results: pa.ChunkedArray) -> pa.Array:
    codes = pc.utf8_trim_whitespace(results.combine_chunks().cast(pa.string()))
    if bad := pc.sum(pc.match_substring_regex(codes, RESERVED)).as_py():
        raise InputError(
            f"annotator: {bad:,} resolved codes hold a control character or end in a flag's name."
        )
    return pc.if_else(pc.is_in(codes, _UNRESOLVED), None, codes)


def _looked_up(words: pa.Array, dictionary: Annotator) -> pa.Array:
    """Looks up the concept of the longest term in each chunk (of equals, the first), or null if it has no term."""
    concepts, done = np.full(len(words), -1), 0
    for tokens in tokenize(words):
        first, stop, value = match(tokens, dictionary.lexicon.trie)
        chunks = done + np.searchsorted(tokens.bounds, first, "right") - 1
        order = np.lexsort((tokens.start[first] - tokens.end[stop - 1], chunks))
        matched, best = np.unique(chunks[order], return_index=True)
        concepts[matched] = value[order[best]]
        done += len(tokens.bounds) - 1
    return dictionary.lexicon.concept_ids.take(pa.array(concepts, mask=concepts < 0))
