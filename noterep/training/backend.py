"""Keras, which is an extra. Networks import it from here, so that it is set up in one way."""

import os

from noterep.threads import available_cores
from noterep.training.extra import require_networks

require_networks()
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # an executor's workers may share a card
# Spark tells a task its share of the cores in this variable.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", os.environ.get("OMP_NUM_THREADS") or str(available_cores()))
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import keras  # noqa: E402
from keras import ops  # noqa: E402

__all__ = ["keras", "ops"]
