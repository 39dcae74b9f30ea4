"""Which tokens are behind a row's score, `weights @ vector`."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc
from scipy.sparse import csr_array

from noterep.core.arrays import offsets_of
from noterep.features.base import Additive, Representation, width_of
from noterep.features.kinds.concat import Concat
from noterep.timeline.histories import Histories

_TOKENS_AT_ONCE = 1 << 22


def vector_of(model: Representation, history: Histories) -> np.ndarray:
    vectors = model.transform(history)
    return (vectors.toarray() if isinstance(vectors, csr_array) else vectors)[0].astype(np.float64)


def additive_terms(model: Representation, histories: Histories, weights: np.ndarray) -> csr_array:
    """Gives each token's term in each row's score. A part that is not `Additive`, such as a GRU, gives none."""
    total = csr_array((len(histories.n_notes), len(model.tokens)))
    for part, own, own_weights, places in _parts(model, histories, weights):
        if isinstance(part, Additive):
            terms = csr_array(part.attribute(own, own_weights))
            total += csr_array((terms.data, places[terms.indices], terms.indptr), total.shape)
    return total


def contributions(model: Representation, history: Histories, weights: np.ndarray) -> np.ndarray:
    """Gives each of the model's tokens its contribution to `weights @ vector`.

    `history` has one row, which sees all of its notes.
    """
    total = additive_terms(model, history, weights).toarray()[0]
    for part, own, own_weights, places in _parts(model, history, weights):
        if not isinstance(part, Additive) and len(own.row_notes):
            total[places] += _by_leaving_out(part, own, own_weights)
    return total


def _parts(
    model: Representation, histories: Histories, weights: np.ndarray
) -> Iterator[tuple[Representation, Histories, np.ndarray, np.ndarray]]:
    """Gives each part of a model with what it sees, its weights, and its tokens' places among the model's."""
    if not isinstance(model, Concat):
        yield model, histories, weights, np.arange(len(model.tokens))
        return
    for part, ids in zip(model.parts, model.ids_in_parts, strict=True):
        own_weights, weights = np.split(weights, [width_of(part)])
        yield part, histories.renumbered(ids), own_weights, pc.index_in(part.tokens, model.tokens).to_numpy()


def _by_leaving_out(model: Representation, history: Histories, weights: np.ndarray) -> np.ndarray:
    """Measures what the score loses without each token."""
    total, score = np.zeros(len(model.tokens)), weights @ vector_of(model, history)
    present = np.unique(history.token_ids)
    batches = 1 + len(present) * len(history.token_ids) // _TOKENS_AT_ONCE
    for tokens in filter(len, np.array_split(present, batches)):
        without = _without_each(history, tokens)
        total[tokens] = score - np.where(without.n_notes > 0, model.transform(without) @ weights, 0)
    return total


def _without_each(history: Histories, tokens: np.ndarray) -> Histories:
    """Makes a copy of the row for each token, with that token taken out of its notes."""
    n_notes = len(history.token_offsets) - 1
    kept = history.token_ids != tokens[:, None]
    starts = np.arange(len(tokens))[:, None]
    ends = (starts * len(history.token_ids) + history.token_offsets[1:]).ravel()
    return Histories(
        token_offsets=offsets_of(kept.ravel())[np.append(0, ends)],
        token_ids=np.broadcast_to(history.token_ids, kept.shape)[kept],
        row_offsets=np.arange(len(tokens) + 1) * n_notes,
        row_notes=(starts * n_notes + history.row_notes).ravel().astype(np.int32),
    ).without_empty_notes()
