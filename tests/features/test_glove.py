from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
import pytest

from noterep.core.arrays import offsets_of
from noterep.features.cooccurrence import Cells, add_cells, count_pairs, count_unit, shuffle_notes
from noterep.features.kinds.glove import usual_x_max
from noterep.features.kinds.glove.trainer import train_glove


def as_arrays(notes, first=0):
    seeds = np.arange(first, first + len(notes), dtype=np.uint64)
    return offsets_of([len(note) for note in notes]), np.concatenate(notes).astype(np.int32), seeds


def as_dict(stripes, n_tokens, window):
    return {
        (row, column): Fraction(int(count), count_unit(window))
        for stripe, cells in stripes
        for row, column, count in zip(*cells.coordinates(stripe, n_tokens), cells.counts, strict=True)
    }


def topical_notes(rng, n_tokens, topics, n_notes):
    """Token `t` belongs to topic `t % topics`, and a note has a dozen of one topic's among a few others."""
    own = [rng.choice(np.arange(rng.integers(topics), n_tokens, topics), 12, False) for _ in range(n_notes)]
    return [np.union1d(note, rng.integers(n_tokens, size=4)) for note in own]


def packed_counts(notes, n_tokens):
    return [(stripe, cells.pack()) for stripe, cells in count_pairs(*as_arrays(notes), n_tokens, 10)]


@pytest.mark.parametrize(("n_tokens", "window"), [(5, 10), (256, 1), (257, 16), (1100, 10)])
def test_counts_equal_a_naive_count_however_the_notes_are_divided(n_tokens, window):
    rng = np.random.default_rng(n_tokens)
    notes = [rng.choice(n_tokens, rng.integers(0, min(n_tokens, 30)), replace=False) for _ in range(150)]
    offsets, token_ids, seeds = as_arrays(notes)
    naive = Counter()
    for ordering in range(2):
        for note in np.split(shuffle_notes(offsets, token_ids, seeds, ordering), offsets[1:-1]):
            for left in range(len(note)):
                for right in range(left + 1, min(left + window + 1, len(note))):
                    naive[tuple(sorted((note[left], note[right])))] += Fraction(1, right - left)

    assert as_dict(count_pairs(offsets, token_ids, seeds, n_tokens, window), n_tokens, window) == naive
    parts = defaultdict(list)
    for start, end in [(90, 150), (0, 7), (7, 80), (80, 90)]:
        for stripe, cells in count_pairs(*as_arrays(notes[start:end], start), n_tokens, window):
            parts[stripe].append(Cells.unpack(cells.pack()))
    assert as_dict([(stripe, add_cells(cells)) for stripe, cells in parts.items()], n_tokens, window) == naive


def test_orderings_are_uniform_permutations():
    offsets, token_ids, seeds = as_arrays([np.arange(3)] * 6000)
    first, second = (
        shuffle_notes(offsets, token_ids, seeds, ordering).reshape(-1, 3) for ordering in range(2)
    )
    seen = Counter(map(tuple, first))
    assert len(seen) == 6
    assert all(abs(count - 1000) < 120 for count in seen.values())
    assert (first == second).all(axis=1).mean() == pytest.approx(1 / 6, abs=0.02)


def test_packing_keeps_the_largest_keys_and_counts():
    cells = Cells(np.array([0, 127, 128, 2**28 - 1], np.uint32), np.array([1, 128, 2**40, 2**62]))
    for kept, original in zip(Cells.unpack(cells.pack()), cells, strict=True):
        assert kept.tolist() == original.tolist()


def test_glove_recovers_planted_topics():
    stripes = packed_counts(topical_notes(np.random.default_rng(0), 600, 20, 6000), 600)
    trained = train_glove(stripes, 600, dim=30, window=10)
    vectors = trained.vectors / np.linalg.norm(trained.vectors, axis=1, keepdims=True)
    neighbours = np.argsort(-vectors @ vectors.T, axis=1)[:, 1:11]
    assert (neighbours % 20 == np.arange(600)[:, None] % 20).mean() > 0.95  # chance is 0.05
    assert trained.losses[-1] < trained.losses[0] / 2


def test_vectors_depend_on_the_seed_and_not_on_threads_or_the_order_of_stripes():
    stripes = packed_counts(topical_notes(np.random.default_rng(1), 1500, 3, 3000), 1500)

    def train(stripes, **options):
        return train_glove(stripes, 1500, dim=70, window=10, iterations=3, **options).vectors

    assert np.array_equal(train(stripes, threads=1), train(stripes[::-1], threads=5))
    assert not np.array_equal(train(stripes), train(stripes, seed=1))


def test_the_loss_is_that_of_plain_adagrad_over_every_cell():
    rng, n_tokens, dim = np.random.default_rng(2), 48, 20
    frequency = 1 / np.arange(1, n_tokens + 1)
    stripes = packed_counts(
        [rng.choice(n_tokens, 8, False, frequency / frequency.sum()) for _ in range(1500)], n_tokens
    )
    upper = as_dict([(stripe, Cells.unpack(cells)) for stripe, cells in stripes], n_tokens, 10)
    cells = [(*pair[::way], float(count)) for pair, count in upper.items() for way in (1, -1)]

    def error(words, contexts, i, j, count):
        return words[i, :-1] @ contexts[j, :-1] + words[i, -1] + contexts[j, -1] - np.log(count)

    def loss(words, contexts):
        return np.mean(
            [min(x / 100, 1) ** 0.75 * error(words, contexts, i, j, x) ** 2 / 2 for i, j, x in cells]
        )

    plain, squares = (rng.random((2, n_tokens, dim + 1)) - 0.5) / dim, np.ones((2, n_tokens, dim + 1))
    for i, j, count in [cells[position] for position in rng.permutation(len(cells))] * 25:
        gradient = min(count / 100, 1) ** 0.75 * error(*plain, i, j, count)
        steps = np.c_[0.05 * gradient * plain[[1, 0], [j, i], :-1], [gradient, gradient]]
        plain[[0, 1], [i, j]] -= steps / np.sqrt(squares[[0, 1], [i, j]])
        squares[[0, 1], [i, j]] += steps**2

    trained = train_glove(stripes, n_tokens, dim=dim, window=10)
    sides = [np.c_[side.vectors, side.biases] for side in (trained.words, trained.contexts)]
    assert loss(*sides) == pytest.approx(loss(*plain), rel=0.05)


def test_x_max_grows_with_the_corpus_up_to_the_papers():
    assert list(map(usual_x_max, (1, 8_000, 250_000, 2_700_000, 10**8))) == [10, 10, 31, 100, 100]
