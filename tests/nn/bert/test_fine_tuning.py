import numpy as np
import pytest

from noterep.core.arrays import with_columns
from noterep.nn.backend import keras
from noterep.nn.bert.classifier import PairClassifier
from noterep.nn.bert.fine_tuning import FusedAdam
from noterep.nn.learner import Schedule
from noterep.nn.loop import train_in_process
from tests.nn.bert.naive import naive_probabilities
from tests.nn.bert.tiny import WORDS, random_pairs, write_tiny_checkpoint

import tensorflow as tf  # isort: skip


def test_gradients_and_validation_loss_equal_those_of_a_naive_bert(tmp_path):
    folder = write_tiny_checkpoint(tmp_path, WORDS, hidden_dropout_prob=0, initializer_range=0.3)
    classifier = PairClassifier.from_checkpoint(folder, classes=3, seed=0)
    labels, importance = np.array([0, 1, 2, 1]), np.array([1, 2, 0.5, 1])
    examples = with_columns(classifier.encode(*random_pairs(4, longest=9)), label=labels, weight=importance)
    learner = classifier.learner(1e-3, "float32")
    model, _ = learner.build(steps=1)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(model(learner.collate(examples), training=True))
    gradients = tape.gradient(loss, [variable.value for variable in model.trainable_variables])

    def naive_loss(name, change):
        weights = classifier.weights | {name: classifier.weights[name] + change}
        return -importance @ np.log(
            naive_probabilities(classifier.architecture, weights, examples)[range(4), labels]
        )

    right = naive_probabilities(classifier.architecture, classifier.weights, examples)[range(4), labels]
    np.testing.assert_allclose(model(learner.collate(examples)), 1 - right, atol=1e-5)
    assert len(gradients) == len(classifier.weights) - 1
    for variable, gradient in zip(model.trainable_variables, gradients, strict=True):
        direction = np.random.default_rng(0).normal(size=variable.shape)
        slope = (
            naive_loss(variable.name, 1e-6 * direction) - naive_loss(variable.name, -1e-6 * direction)
        ) / 2e-6
        assert np.sum(tf.convert_to_tensor(gradient) * direction) == pytest.approx(slope, rel=1e-3, abs=1e-4)


def test_fused_adam_equals_that_of_keras():
    fused = FusedAdam(0.1, steps=20)
    plain = keras.optimizers.Adam(fused._learning_rate, epsilon=1e-6, global_clipnorm=1)
    ours, theirs = keras.Variable(np.ones(5, np.float32)), keras.Variable(np.ones(5, np.float32))
    for gradient in np.random.default_rng(0).normal(0, 0.5, (20, 5)).astype(np.float32):
        fused.apply([tf.constant(gradient)], [ours])
        plain.apply([tf.constant(gradient)], [theirs])
    assert np.abs(ours.numpy() - 1).max() > 0.1
    np.testing.assert_allclose(ours.numpy(), theirs.numpy(), atol=1e-5)


def test_it_learns_and_repeats_at_a_seed(checkpoint):
    classifier = PairClassifier.from_checkpoint(checkpoint, classes=4, seed=0)
    _, texts = random_pairs(600, longest=12)
    labels, rows = np.array(["bleeding" in text for text in texts], int), np.arange(600)
    encoded = classifier.encode(["did it"] * len(texts), texts)
    examples = with_columns(encoded, label=labels, weight=1.0, example=rows, validation=rows < 100)
    schedule = Schedule(batch_size=16, epochs=3, patience=2, seed=0)
    first, second = (train_in_process(classifier.learner(5e-3), examples, schedule) for _ in range(2))
    np.testing.assert_equal(first.weights, second.weights)
    answers = classifier.with_weights(first.weights).probabilities(encoded[:100]).argmax(axis=1)
    assert np.mean(answers == labels[:100]) > 0.95
