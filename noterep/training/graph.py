"""Functions of a batch, traced once for batches of any lengths."""

from collections.abc import Callable
from typing import Any

from noterep.errors import InputError
from noterep.training.backend import keras

import tensorflow as tf  # isort: skip


def traced(function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
    """`examples` are arguments like those that it will get: arrays, or dictionaries of them."""
    if keras.backend.backend() != "tensorflow":
        raise InputError("noterep runs its networks on TensorFlow. Unset KERAS_BACKEND.")
    signature = tf.nest.map_structure(lambda array: tf.TensorSpec([None] * array.ndim, array.dtype), examples)
    return tf.function(function, input_signature=signature, autograph=False)
