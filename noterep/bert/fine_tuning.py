"""The loss and the optimizer that fine-tune a BERT."""

from collections.abc import Mapping

from noterep.bert.architecture import Architecture
from noterep.bert.network import Network, Tensor, in_precision
from noterep.training.backend import keras, ops
from noterep.training.learner import Weights

_WARM_UP = 0.1  # of the steps


class PairLoss(keras.Layer):
    """Each pair's weighted cross-entropy."""

    def __init__(self, architecture: Architecture, weights: Weights, precision: str, seed: int) -> None:
        super().__init__(name="bert")
        self._architecture, self._precision = architecture, precision
        self._dropout = keras.layers.Dropout(architecture.hidden_dropout_prob, seed=seed)
        # Word embeddings stay as they are: a step sees few of them, and updating all would take much of its time.
        self._named = {
            name: keras.Variable(values, name=name, trainable="word_embeddings" not in name)
            for name, values in weights.items()
        }
        self.built = True

    def call(self, batch: Mapping[str, Tensor], training: bool = False) -> Tensor:
        weights = in_precision(self._named, self._precision)
        network = Network(
            self._architecture, weights, lambda values: self._dropout(values, training=training)
        )
        losses = ops.sparse_categorical_crossentropy(batch["label"], network.logits(batch), from_logits=True)
        return losses * batch["weight"]


def optimizer(learning_rate: float, steps: int) -> keras.Optimizer:
    warm_up = round(_WARM_UP * steps)
    schedule = keras.optimizers.schedules.CosineDecay(
        learning_rate / (warm_up + 1), steps - warm_up, warmup_target=learning_rate, warmup_steps=warm_up
    )
    return keras.optimizers.Adam(schedule, global_clipnorm=1.0)
