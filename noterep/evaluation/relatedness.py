"""The medical relatedness test: is a neighbour of `drug1 - disease1 + disease2` a drug for `disease2`?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse
from scipy.stats import hypergeom

from noterep.core.errors import InputError
from noterep.evaluation.relations import Pairs

NEIGHBOURS = 40
_SEEDS_PER_BLOCK = 64
_TOKENS_PER_STRIDE = 1024


@dataclass(frozen=True)
class Relatedness:
    score: float  # the share of diseases answered, as the mean over seed pairs
    chance: float  # the same, for neighbours drawn at random
    pairs_covered: int
    pairs: int


def relatedness(tokens: Sequence[str], vectors: np.ndarray, pairs: Pairs, source: str) -> Relatedness:
    """Runs the medical relatedness test on concept vectors, and gives its score beside that of chance.

    Neighbours are by cosine among all tokens, less the three of the query. `source` is for the error.
    """
    number = {token: position for position, token in enumerate(tokens)}
    covered = sorted((number[a], number[b]) for a, b in pairs if a in number and b in number and a != b)
    if len({drug for drug, _ in covered}) < 2 or len({disease for _, disease in covered}) < 2:
        raise InputError(
            f"{source}: only {len(covered):,} of {len(pairs):,} pairs have both concepts in the vocabulary, "
            "and the test needs two drugs and two diseases. Do the file and the lexicon use the same ids?"
        )
    seeds = np.array(covered)
    diseases, disease_of_seed = np.unique(seeds[:, 1], return_inverse=True)
    drugs = sparse.csr_array((np.ones(len(seeds)), (disease_of_seed, seeds[:, 0])))

    unit = (vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)).astype(np.float32)
    # A query's similarities are its seed's plus its disease's, so no query needs a product of its own.
    to_disease = unit[diseases] @ unit.T
    to_disease[np.arange(len(diseases)), diseases] = -np.inf
    by_answers = np.arange(np.diff(drugs.indptr).max() + 1)
    others = len(tokens) - 3
    luck = hypergeom.sf(0, others, np.minimum(by_answers, others), min(NEIGHBOURS, others))

    scores, chances = [], []
    for block in np.split(seeds, range(_SEEDS_PER_BLOCK, len(seeds), _SEEDS_PER_BLOCK)):
        to_seed = (unit[block[:, 0]] - unit[block[:, 1]]) @ unit.T
        np.put_along_axis(to_seed, block, -np.inf, axis=1)
        for similarities, (_, disease) in zip(to_seed, block, strict=True):
            hits, answers = _ask(similarities, to_disease, drugs.indptr, drugs.indices)
            asked = (answers > 0) & (diseases != disease)
            if asked.any():
                scores.append(hits[asked].mean())
                chances.append(luck[answers[asked]].mean())
    return Relatedness(float(np.mean(scores)), float(np.mean(chances)), len(covered), len(pairs))


@njit(cache=True, nogil=True)
def _ask(
    to_seed: np.ndarray, to_disease: np.ndarray, offsets: np.ndarray, drugs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Tells, for each disease, whether one of its drugs is among the neighbours, and how many could have been."""
    hits, answers = np.zeros(len(to_disease), np.bool_), np.zeros(len(to_disease), np.int64)
    for disease, similarities in enumerate(to_disease):
        best = np.float32(-np.inf)
        for drug in drugs[offsets[disease] : offsets[disease + 1]]:
            similarity = to_seed[drug] + similarities[drug]
            answers[disease] += similarity > -np.inf
            best = max(best, similarity)
        # Ties count against the drug. Most queries miss, and are seen to within a few strides.
        as_near = 0
        for start in range(0, len(to_seed), _TOKENS_PER_STRIDE):
            left, right = (
                to_seed[start : start + _TOKENS_PER_STRIDE],
                similarities[start : start + _TOKENS_PER_STRIDE],
            )
            for token in range(len(left)):
                as_near += left[token] + right[token] >= best
            if as_near > NEIGHBOURS:
                break
        hits[disease] = as_near <= NEIGHBOURS
    return hits, answers
