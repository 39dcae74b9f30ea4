"""Why each patient has their score: the findings that weigh most, in plain words, with their notes.

Reasons are worked out when they are asked for, from the notes as the night saw them. A patient's reasons add up to
their log-odds, less the model's intercept.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from typing import TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from noterep.core.arrays import TIME, mask, spans, to_matrix, with_columns
from noterep.core.threads import map_in_threads
from noterep.core.words import NEGATED, WORD, is_word
from noterep.features.base import Representation
from noterep.features.describing import names_of, quotes_of
from noterep.features.explain import additive_terms
from noterep.features.versions import load_model, readable_join
from noterep.models.trained import Trained
from noterep.timeline.histories import Histories
from noterep.timeline.windows import Windows
from noterep.warehouse.reader import Warehouse

MOST_REASONS = 5
EVERYTHING_ELSE = "everything else in the notes"
_SPARE_FOR_WORDS = 4  # times as many tokens are looked at, since some words will repeat concepts


class Reason(TypedDict, total=False):
    reason: str
    contribution: float  # to the log-odds
    token: str | None
    note_ids: list[str]  # oldest first; a code has none
    snippet: str | None  # only on request


# For each patient and token: its contribution, the notes that have it, and the annotator that found it there.
_Found = dict[str, tuple[float, list[str], str]]


def reasons_of(
    warehouse: Warehouse,
    model: Trained,
    scores: pa.Table,
    runs: tuple[int, int],
    most: int,
    *,
    snippets: bool,
) -> list[list[Reason]]:
    """Gives each row of a night's scores its `most` weightiest tokens, its covariates, and then the remainder.

    `runs` are the last whose notes, and whose events, the night saw.
    """
    patients, as_of = scores["patient_id"].to_pylist(), scores["as_of"][0].as_py()
    rows = with_columns(scores.select(["patient_id"]), index_time=pa.scalar(as_of, TIME))
    found = dict(_weightiest(warehouse, model, runs, rows, most))
    seen = [
        (patient, token, note_ids, annotator)
        for patient in patients
        for token, (_, note_ids, annotator) in found[patient].items()
    ]
    names = names_of(warehouse, seen)
    found = {patient: _without_repeats(own, names, most) for patient, own in found.items()}
    seen = [each for each in seen if each[1] in found[each[0]]]
    quoted = quotes_of(warehouse, seen, as_of) if snippets else {}
    first, columns = len(model.info.features), [each.column for each in model.info.covariates]

    def reasons(patient: str, parts: list[float]) -> list[Reason]:
        own = [
            Reason(reason=names[token], contribution=term, token=token, note_ids=note_ids)
            for token, (term, note_ids, _) in found[patient].items()
        ]
        rest = sum(parts[:first]) - sum(each["contribution"] for each in own)
        own += [
            Reason(reason=name, contribution=term, token=None, note_ids=[])
            for name, term in zip(columns, parts[first:], strict=True)
        ]
        own.sort(key=lambda each: -abs(each["contribution"]))
        own.append(Reason(reason=EVERYTHING_ELSE, contribution=rest, token=None, note_ids=[]))
        for each in own if snippets else ():
            each["snippet"] = quoted.get((patient, each["token"] or ""))
        return own

    return list(map(reasons, patients, to_matrix(scores["parts"]).tolist()))


def _without_repeats(found: _Found, names: dict[str, str], most: int) -> _Found:
    """Keeps the `most` weightiest findings. A word that only repeats a concept's name gives its place to that."""

    def said_by(token: str, words: str) -> list[tuple[str, bool]]:
        return [(word.removesuffix("s"), NEGATED in token) for word in re.findall(r"\w+", words.lower())]

    ranked = sorted(found, key=lambda token: -abs(found[token][0]))
    concepts = [token for token in reversed(ranked) if found[token][1] and not token.startswith(WORD)]
    concept_of = {word: token for token in concepts for word in said_by(token, names[token])}
    places = dict.fromkeys(
        concept_of.get(said_by(token, token.removeprefix(WORD))[0], token)
        if token.startswith(WORD)
        else token
        for token in ranked
    )
    return {token: found[token] for token in islice(places, most)}


def _weightiest(
    warehouse: Warehouse, model: Trained, runs: tuple[int, int], rows: pa.Table, most: int
) -> Iterator[tuple[str, _Found]]:
    """Gives each patient's weightiest tokens. A token that several feature sets know gets the sum of its terms."""
    numbers = model.info.features
    representations = [load_model(warehouse, name, number) for name, number in numbers.items()]
    joins = [readable_join(warehouse, name, number, *runs) for name, number in numbers.items()]
    tokens = pa.concat_arrays([each.tokens.cast(pa.string()) for each in representations]).dictionary_encode()
    ends = np.cumsum([len(each.tokens) for each in representations])
    most *= _SPARE_FOR_WORDS if is_word(tokens.dictionary).any() else 1
    places, spelled = np.split(tokens.indices.to_numpy(), ends[:-1]), tokens.dictionary.to_pylist()

    def of_batch(windows: tuple[Windows, ...]) -> list[tuple[str, _Found]]:
        patients = windows[0].rows["patient_id"].to_pylist()
        total, seen = csr_array((len(patients), len(spelled))), []
        for own, representation, weights, own_places in zip(
            windows, representations, model.feature_weights.values(), places, strict=True
        ):
            terms, slices = _terms(own, representation, weights)
            total += csr_array((terms.data, own_places[terms.indices], terms.indptr), total.shape)
            seen.append(slices)
        top = _largest(total, most)
        found: list[_Found] = [{} for _ in patients]
        for slices, own_places, join in zip(seen, places, joins, strict=True):
            for (row, token), note_ids in _notes_with(top, slices, own_places).items():
                found[row].setdefault(spelled[token], (top[row, token], note_ids, join.annotator))
        return list(zip(patients, found, strict=True))

    for batch in map_in_threads(of_batch, zip(*(join.windows(rows) for join in joins), strict=True)):
        yield from batch


def _terms(
    windows: Windows, representation: Representation, weights: np.ndarray
) -> tuple[csr_array, list[tuple[Histories, pa.Array]]]:
    slices = [(histories, note_ids) for _, histories, note_ids in windows.histories(representation.tokens)]
    return vstack(
        [additive_terms(representation, histories, weights) for histories, _ in slices], "csr"
    ), slices


def _largest(terms: csr_array, most: int) -> dict[tuple[int, int], float]:
    """Picks the terms of each row that are furthest from 0, by row and token."""
    rows = np.repeat(np.arange(terms.shape[0]), np.diff(terms.indptr))
    order = np.lexsort((terms.indices, -np.abs(terms.data), rows))
    kept = order[np.arange(len(order)) - terms.indptr[rows] < most]
    return dict(
        zip(
            zip(rows[kept].tolist(), terms.indices[kept].tolist(), strict=True),
            terms.data[kept].tolist(),
            strict=True,
        )
    )


def _notes_with(
    wanted: Collection[tuple[int, int]], slices: list[tuple[Histories, pa.Array]], places: np.ndarray
) -> dict[tuple[int, int], list[str]]:
    """Lists, for some pairs of a row and a token, the row's notes that have the token."""
    keys, found, first_row = (
        np.array([row << 32 | token for row, token in wanted], np.int64),
        defaultdict[tuple[int, int], list[str]](list),
        0,
    )
    for histories, note_ids in slices:
        notes, offsets = histories.row_notes, histories.token_offsets
        lengths, mentions = offsets[notes + 1] - offsets[notes], spans(offsets[notes], offsets[notes + 1])[1]
        rows = np.repeat(np.repeat(first_row + np.arange(len(histories.n_notes)), histories.n_notes), lengths)
        tokens = places[histories.token_ids[mentions]]
        hits = np.flatnonzero(mask(pc.is_in(rows << 32 | tokens, pa.array(keys))))
        names = note_ids.take(np.repeat(notes, lengths)[hits]).to_pylist()
        for row, token, name in zip(rows[hits].tolist(), tokens[hits].tolist(), names, strict=True):
            found[row, token] += filter(None, [name])  # a day's codes have no id
        first_row += len(histories.n_notes)
    return found
