"""One step of training or validation, on every rank at once.

Keras's `fit` does not synchronise under Horovod's optimizer, so the gradients are summed here.
"""

from typing import Any

import numpy as np

from noterep.nn.backend import keras, traced
from noterep.nn.learner import Batch

import tensorflow as tf  # isort: skip


class Steps:
    def __init__(self, model: keras.Layer, optimizer: keras.Optimizer, example: Batch, ranks: int) -> None:
        self._model, self._optimizer, self._is_alone = model, optimizer, ranks == 1
        if not optimizer.built:
            optimizer.build(model.trainable_variables)
        self._train = traced(self._update, example, np.float32(0))
        self._validate = traced(self._loss, example)

    def train(self, batch: Batch, weight: float) -> float:
        """Takes one gradient step, and gives its loss.

        That loss is the sum over all ranks of `weight` times their examples' losses.
        """
        return float(self._train(batch, np.float32(weight)))

    def validate(self, batch: Batch) -> float:
        """Gives the sum of these examples' losses, without training on them."""
        return float(self._validate(batch))

    def total(self, value: float) -> float:
        """Sums a value over all ranks."""
        return float(self._summed([tf.constant(value, tf.float64)])[0])

    def _loss(self, batch: Batch, training: bool = False) -> tf.Tensor:
        return tf.reduce_sum(self._model(batch, training=training))

    def _update(self, batch: Batch, weight: tf.Tensor) -> tf.Tensor:
        variables = self._model.trainable_variables
        with tf.GradientTape() as tape:
            loss = weight * self._loss(batch, training=True)
        loss, *gradients = self._summed([loss, *tape.gradient(loss, [each.value for each in variables])])
        self._optimizer.apply([_each_row_once(gradient) for gradient in gradients], variables)
        return loss

    def _summed(self, tensors: list[Any]) -> list[Any]:
        if self._is_alone:
            return tensors
        import horovod.tensorflow as hvd

        # One group, because sums that Horovod fuses as they happen to arrive differ in their last digits.
        dense = iter(hvd.grouped_allreduce([each for each in tensors if not _is_sparse(each)], op=hvd.Sum))
        return [
            tf.IndexedSlices(hvd.allgather(each.values), hvd.allgather(each.indices), each.dense_shape)
            if _is_sparse(each)
            else next(dense)
            for each in tensors
        ]


def _is_sparse(gradient: Any) -> bool:
    return isinstance(gradient, tf.IndexedSlices)


def _each_row_once(gradient: Any) -> Any:
    """Sums the parts of a sparse gradient that are for the same row.

    An optimizer would otherwise square the parts of a repeated row, not their sum.
    """
    if not _is_sparse(gradient):
        return gradient
    rows, positions = tf.unique(gradient.indices)
    values = tf.cond(
        tf.equal(tf.size(rows), tf.size(positions)),
        lambda: gradient.values,
        lambda: tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows)),
    )
    return tf.IndexedSlices(values, rows, gradient.dense_shape)
