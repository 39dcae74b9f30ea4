"""Keras, which is an extra. Networks import it from here, so that it is set up in one way."""

import os
from collections.abc import Callable
from typing import Any

from noterep.core.errors import InputError
from noterep.core.threads import available_cores
from noterep.nn.extra import require_networks

require_networks()
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # an executor's workers may share a card
# Spark tells a task its share of the cores in this variable.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", os.environ.get("OMP_NUM_THREADS") or str(available_cores()))
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402
from keras import ops  # noqa: E402

__all__ = ["keras", "ops", "traced"]


def traced(function: Callable[..., Any], *examples: Any) -> Callable[..., Any]:
    """Traces a function of a batch once, for batches of any lengths.

    `examples` are arguments like those that it will get: arrays, or dictionaries of them.
    """
    if keras.backend.backend() != "tensorflow":
        raise InputError("noterep runs its networks on TensorFlow. Unset KERAS_BACKEND.")
    signature = tf.nest.map_structure(lambda array: tf.TensorSpec([None] * array.ndim, array.dtype), examples)
    return tf.function(function, input_signature=signature, autograph=False)
