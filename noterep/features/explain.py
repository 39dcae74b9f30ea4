"""Which tokens are behind one row's score, `weights @ vector`."""

import numpy as np
from scipy.sparse import csr_array

from noterep.core.arrays import offsets_of
from noterep.features.base import Representation
from noterep.features.embedded import Embedded
from noterep.features.kinds.concat import Concat
from noterep.timeline.histories import Histories

_TOKENS_AT_ONCE = 1 << 22


def vector_of(model: Representation, history: Histories) -> np.ndarray:
    vectors = model.transform(history)
    return (vectors.toarray() if isinstance(vectors, csr_array) else vectors)[0].astype(np.float64)


def contributions(model: Representation, history: Histories, weights: np.ndarray) -> np.ndarray:
    """Gives each of the model's tokens its contribution to `weights @ vector`.

    `history` has one row, which sees all of its notes.
    """
    if len(history.row_notes) == 0:
        return np.zeros(len(model.tokens))
    if isinstance(model, Embedded):
        return _through_pooling(model.vectors, history, weights)
    if not isinstance(model, Concat):
        return _by_leaving_out(model, history, weights)
    total = np.zeros(len(model.tokens))
    for part, ids in zip(model.parts, model.ids_in_parts, strict=True):
        own = history.renumbered(ids)
        own_weights, weights = np.split(weights, [len(vector_of(part, own))])
        total[ids >= 0] += contributions(part, own, own_weights)[ids[ids >= 0]]
    return total


def _through_pooling(vectors: np.ndarray, history: Histories, weights: np.ndarray) -> np.ndarray:
    """Traces the score back through the pooling to the tokens.

    Each minimum and maximum is one token's and the mean is shared out, so they add up to the score.
    """
    lengths = np.diff(history.token_offsets)
    shares = np.bincount(history.token_ids, np.repeat(1 / (lengths * len(lengths)), lengths), len(vectors))
    present = np.flatnonzero(shares)
    own, (on_low, on_mean, on_high) = vectors[present].astype(np.float64), np.split(weights, 3)
    total = np.zeros(len(vectors))
    total[present] = shares[present] * (own @ on_mean)
    np.add.at(total, present[own.argmin(axis=0)], on_low * own.min(axis=0))
    np.add.at(total, present[own.argmax(axis=0)], on_high * own.max(axis=0))
    return total


def _by_leaving_out(model: Representation, history: Histories, weights: np.ndarray) -> np.ndarray:
    """Measures what the score loses without each token. For counts, these losses too add up to the score."""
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
