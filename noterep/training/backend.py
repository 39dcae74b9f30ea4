"""Keras, which is an extra. Networks import it from here, so that it is set up in one way."""

import os

from noterep.training.extra import require_networks

require_networks()
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # an executor's workers may share a card
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras  # noqa: E402
from keras import ops  # noqa: E402

__all__ = ["keras", "ops"]
