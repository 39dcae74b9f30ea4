"""RMSProp that leaves alone the rows of an embedding that a batch did not use, with the same result."""

from typing import Any

from noterep.nn.backend import keras, ops

import tensorflow as tf  # isort: skip

_RHO, _EPSILON = 0.9, 1e-7  # as in Keras


class SparseRMSprop(keras.Optimizer):
    """RMSProp that updates only the rows that have a gradient.

    Without a gradient a row stays put and only its mean square decays, which can wait until it is next used.
    """

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self._squares = self.add_optimizer_variables(variables, "square")
        self._last_used = [self.add_variable(each.shape[:1], dtype="int64") for each in variables]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        position = self._get_variable_index(variable)
        squares, last_used = self._squares[position].value, self._last_used[position].value
        if not isinstance(gradient, tf.IndexedSlices):
            squares.assign(square := _RHO * squares + (1 - _RHO) * ops.square(gradient))
            variable.assign_sub(learning_rate * gradient * ops.rsqrt(square + _EPSILON))
            return
        rows, gradient, now = gradient.indices, gradient.values, ops.cast(self.iterations, "int64") + 1
        decay = _RHO ** ops.cast(now - tf.gather(last_used, rows), "float32")
        square = decay[:, None] * tf.gather(squares, rows) + (1 - _RHO) * ops.square(gradient)
        squares.scatter_update(tf.IndexedSlices(square, rows))
        last_used.scatter_update(tf.IndexedSlices(now, rows))
        moved = tf.gather(variable, rows) - learning_rate * gradient * ops.rsqrt(square + _EPSILON)
        variable.scatter_update(tf.IndexedSlices(moved, rows))  # several times as fast as scatter_sub
