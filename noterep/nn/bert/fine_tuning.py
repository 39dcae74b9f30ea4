"""The loss and the optimizer that fine-tune a BERT."""

from collections.abc import Mapping, Sequence

from noterep.nn.backend import keras, ops
from noterep.nn.bert.architecture import Architecture
from noterep.nn.bert.network import Network, Tensor, in_precision
from noterep.nn.learner import Weights

import tensorflow as tf  # isort: skip

_WARM_UP = 0.1  # of the steps
# Times the encoder's. The head starts from nothing, and many a checkpoint's pooler is untrained.
_HEAD_RATE = 5
_MOMENTUM, _VARIANCE_MOMENTUM, _EPSILON = 0.9, 0.999, 1e-6


class PairLoss(keras.Layer):
    """Each pair's weighted cross-entropy in training, and in validation the probability of a wrong class.

    A few confident mistakes make held-out cross-entropy rise while the answers still improve.
    """

    def __init__(self, architecture: Architecture, weights: Weights, precision: str) -> None:
        super().__init__(name="bert")
        self._architecture, self._precision = architecture, precision
        self._dropout = keras.layers.Dropout(architecture.hidden_dropout_prob)
        # Word embeddings stay as they are: a step sees few of them, and updating all would take much of its time.
        self._named = {
            name: keras.Variable(values, name=name, trainable="word_embeddings" not in name)
            for name, values in weights.items()
        }
        self.built = True

    def call(self, batch: Mapping[str, Tensor], training: bool = False) -> Tensor:
        weights = in_precision(self._named, self._precision)
        logits = Network(self._architecture, weights, self._dropout if training else None).logits(batch)
        surprise = ops.sparse_categorical_crossentropy(batch["label"], logits, from_logits=True)
        return surprise * batch["weight"] if training else 1 - ops.exp(-surprise)


class FusedAdam(keras.Optimizer):
    """Adam with clipping, warm-up and cosine decay. It passes over a weight once, where Keras's does a dozen times."""

    def __init__(self, learning_rate: float, steps: int) -> None:
        warm_up = round(_WARM_UP * steps)
        schedule = keras.optimizers.schedules.CosineDecay(
            learning_rate / (warm_up + 1), steps - warm_up, warmup_target=learning_rate, warmup_steps=warm_up
        )
        super().__init__(schedule, global_clipnorm=1.0)

    def build(self, variables: Sequence[keras.Variable]) -> None:
        super().build(variables)
        self._means, self._variances = self.add_optimizer_variables(variables, ["mean", "variance"])
        self._rates = [
            _HEAD_RATE if each.name.startswith(("pooler.", "classifier.")) else 1 for each in variables
        ]

    def update_step(self, gradient: Tensor, variable: tf.Variable, learning_rate: Tensor) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations.value + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._means[index].value.handle,
            v=self._variances[index].value.handle,
            beta1_power=_MOMENTUM**step,
            beta2_power=_VARIANCE_MOMENTUM**step,
            lr=learning_rate * self._rates[index],
            beta1=_MOMENTUM,
            beta2=_VARIANCE_MOMENTUM,
            epsilon=_EPSILON,
            grad=tf.convert_to_tensor(gradient),
        )
