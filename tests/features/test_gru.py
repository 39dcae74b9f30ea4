"""The packed network against Keras's own layers on padded input."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

from noterep.features.kinds import gru
from noterep.features.kinds.gru import Gru, GruSpec
from noterep.features.kinds.gru.batches import to_batch
from noterep.features.kinds.gru.learner import Shape
from noterep.features.kinds.gru.network import Network
from noterep.nn.backend import keras, ops
from noterep.timeline.histories import from_nested
from tests.nn.toys import LEARNER, SHAPE, make_examples

import tensorflow as tf  # isort: skip


def random_weights(shape, seed=0):
    random = np.random.default_rng(seed)
    return {w.name: random.normal(0, 0.5, w.shape).astype(np.float32) for w in Network(shape, {}).weights}


def naive_states(weights, shape, patients):
    """One patient at a time, through Keras's own cell, whose variables are swapped for these tensors."""
    cell = (keras.layers.GRUCell if shape.cell == "gru" else keras.layers.LSTMCell)(shape.units)
    cell.build((1, shape.dim))
    bias = weights["bias"]
    if shape.cell == "gru":
        bias = ops.stack([bias, ops.pad(weights["recurrent_bias"], [[2 * shape.units, 0]])])
    pool, last = getattr(ops, shape.pooling), []
    with keras.StatelessScope(
        zip(cell.weights, (weights["kernel"], weights["recurrent_kernel"], bias), strict=True)
    ):
        for notes in patients:
            states = cell.get_initial_state(1)
            for note in notes:
                output, states = cell.call(pool(tf.gather(weights["embeddings"], note), 0)[None], states)
            last.append(output)
    return ops.concatenate(last)


@pytest.mark.parametrize(
    ("cell", "pooling"), [("gru", "max"), ("gru", "sum"), ("lstm", "max"), ("lstm", "sum")]
)
def test_losses_and_gradients_equal_those_of_keras_cells(cell, pooling):
    shape = Shape(SHAPE.words, SHAPE.dim, SHAPE.units, SHAPE.categories, cell, pooling)
    examples, weights = make_examples(7, seed=len(cell + pooling)), random_weights(shape)
    network, batch = Network(shape, weights), LEARNER.collate(examples)
    plain = {name: tf.Variable(array) for name, array in weights.items()}
    with tf.GradientTape(persistent=True) as tape:
        ours = network(batch, training=True)
        states = naive_states(
            {name: each * 1 for name, each in plain.items()}, shape, examples["notes"].to_pylist()
        )
        logits = states @ plain["output_kernel"] + plain["output_bias"]
        theirs = ops.sum(tf.nn.sigmoid_cross_entropy_with_logits(batch["labels"], logits), 1)
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    for weight in network.weights:
        pair = tape.gradient(ours, weight.value), tape.gradient(theirs, plain[weight.name])
        np.testing.assert_allclose(*map(tf.convert_to_tensor, pair), atol=1e-5, err_msg=weight.name)


@pytest.fixture(scope="module")
def model():
    spec = GruSpec(kind="gru", units=SHAPE.units, dim=SHAPE.dim, max_notes=5)
    fitted = Gru(spec, pa.array([f"C{n}" for n in range(SHAPE.words)]), random_weights(SHAPE))
    return Gru.load(spec, fitted.tables())


def vectors_of(model, patients):
    return model.transform(from_nested(pa.array(patients, pa.list_(pa.list_(pa.int32())))))


def test_a_vector_is_that_of_the_newest_notes_whatever_else_is_in_its_batch(model, monkeypatch):
    patients = make_examples(25)["notes"].to_pylist()
    wanted = naive_states(random_weights(SHAPE), SHAPE, [notes[-5:] for notes in patients])
    alone = np.vstack([vectors_of(model, [notes]) for notes in patients])
    np.testing.assert_allclose(alone, wanted, atol=1e-6)
    np.testing.assert_allclose(vectors_of(model, patients[::-1])[::-1], alone, atol=1e-6)
    monkeypatch.setattr(gru, "_MENTIONS_AT_ONCE", 20)
    np.testing.assert_allclose(vectors_of(model, [[], *patients, []])[1:-1], alone, atol=1e-6)
    assert vectors_of(model, [[]]).shape == (1, SHAPE.units)


def test_a_model_that_has_been_used_can_still_be_sent_to_executors(model):
    before = vectors_of(model, [[[1, 2], [3]]])
    np.testing.assert_equal(vectors_of(pickle.loads(pickle.dumps(model)), [[[1, 2], [3]]]), before)


def test_histories_share_lanes_rather_than_being_padded():
    batch = to_batch(from_nested(pa.array([[[0]] * count for count in (50, 30, 20, 25, 25)])))
    assert batch["notes"].shape == (50, 3)
