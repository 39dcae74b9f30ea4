"""The encoder of Dubois et al.: pooled word embeddings, a recurrent layer, and a logit for each CCS category."""

import numpy as np

from noterep.features.kinds.gru.cells import Tensor, gru, lstm
from noterep.features.kinds.gru.learner import Shape
from noterep.nn.backend import keras, ops
from noterep.nn.learner import Batch, Weights

# The gate that keeps the state starts mostly open, so that early notes count from the first step of training.
_FIRST_BIASES = {"gru": (2, 0, 0), "lstm": (0, 2, 0, 0)}


class Network(keras.Layer):
    def __init__(self, shape: Shape, given: Weights, dropout: float = 0) -> None:
        super().__init__(autocast=False)
        self.cell, self.pooling, self.dropout = shape.cell, shape.pooling, keras.layers.Dropout(dropout)
        units, first_bias = shape.units, np.repeat(_FIRST_BIASES[shape.cell], shape.units)
        width = len(first_bias)

        def weight(name: str, size: tuple[int, ...], start: object) -> keras.Variable:
            initializer = (lambda *_, **__: given[name].reshape(size)) if name in given else start
            return self.add_weight(size, initializer, name=name)

        self.embeddings = weight(
            "embeddings", (shape.words, shape.dim), keras.initializers.RandomNormal(0, 0.1)
        )
        self.kernel = weight("kernel", (shape.dim, width), "glorot_uniform")
        self.bias = weight("bias", (width,), lambda _, dtype: first_bias.astype(dtype))
        self.recurrent_kernel = weight("recurrent_kernel", (units, width), "orthogonal")
        if shape.cell == "gru":
            self.recurrent_bias = weight("recurrent_bias", (units,), "zeros")
        self.output_kernel = weight("output_kernel", (units, shape.categories), "glorot_uniform")
        self.output_bias = weight("output_bias", (shape.categories,), "zeros")
        self.built = True

    def call(self, batch: Batch, training: bool = False) -> Tensor:
        """Computes each row's loss."""
        states = self.dropout(self.encode(batch, training), training=training)
        logits = states @ self.output_kernel + self.output_bias
        return ops.sum(ops.binary_crossentropy(batch["labels"], logits, from_logits=True), axis=-1)

    def encode(self, batch: Batch, training: bool = False) -> Tensor:
        """Runs the network over each row's notes, and gives its last state."""
        notes = self.dropout(self._note_vectors(batch, training), training=training)
        inputs = ops.take(notes @ self.kernel + self.bias, batch["notes"], axis=0)
        kernel = ops.copy(self.recurrent_kernel)  # a custom gradient takes tensors, not variables
        if self.cell == "gru":
            states = gru(inputs, batch["carried"], kernel, ops.copy(self.recurrent_bias))
        else:
            states = lstm(inputs, batch["carried"], kernel)
        return ops.take(ops.reshape(states, (-1, kernel.shape[0])), batch["ends"], axis=0)

    def _note_vectors(self, batch: Batch, training: bool) -> Tensor:
        # Only the batch's own rows are read, and only they get a gradient.
        words, notes = ops.take(self.embeddings.value, batch["words"], axis=0), batch["mention_notes"]
        if self.pooling == "sum":
            return ops.segment_sum(ops.take(words, batch["mention_words"], axis=0), notes, sorted=True)
        mentions = ops.take(ops.stop_gradient(words), batch["mention_words"], axis=0)
        greatest = ops.segment_max(mentions, notes, sorted=True)
        if not training:
            return greatest
        # Looking each maximum up again gives a gradient the size of the notes, rather than of all their mentions.
        wins = ops.cast(ops.equal(mentions, ops.take(greatest, notes, axis=0)), "float32")
        numbers = ops.cast(batch["mention_words"], "float32")[:, None]
        winners = ops.cast(ops.segment_max(wins * numbers, notes, sorted=True), "int32")
        dim = self.embeddings.shape[1]
        return ops.take(words, winners * dim + ops.arange(dim, dtype="int32"))
