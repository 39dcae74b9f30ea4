"""A BERT's sizes, and its weights under the names and in the shapes that transformers gives them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator


class Architecture(BaseModel):
    """What matters of a `config.json`, with transformers' defaults."""

    model_config = ConfigDict(frozen=True)

    model_type: Literal["bert"] = "bert"
    vocab_size: PositiveInt
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    max_position_embeddings: PositiveInt = 512
    type_vocab_size: int = Field(2, ge=2)
    hidden_act: Literal["gelu", "gelu_new", "gelu_pytorch_tanh", "relu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False
    layer_norm_eps: float = 1e-12
    hidden_dropout_prob: float = 0.1
    initializer_range: float = 0.02

    @model_validator(mode="after")
    def _heads_fit(self) -> "Architecture":
        if self.hidden_size % self.num_attention_heads:
            raise ValueError("hidden_size is not a multiple of num_attention_heads")
        return self

    def shapes(self, classes: int) -> dict[str, tuple[int, ...]]:
        width, inner = self.hidden_size, self.intermediate_size
        embeddings = {
            "word": self.vocab_size,
            "position": self.max_position_embeddings,
            "token_type": self.type_vocab_size,
        }
        layer = {
            "attention.self.query": (width, width),
            "attention.self.key": (width, width),
            "attention.self.value": (width, width),
            "attention.output.dense": (width, width),
            "attention.output.LayerNorm": (width,),
            "intermediate.dense": (inner, width),
            "output.dense": (width, inner),
            "output.LayerNorm": (width,),
        }
        with_bias = {
            "embeddings.LayerNorm": (width,),
            **{
                f"encoder.layer.{number}.{part}": shape
                for number in range(self.num_hidden_layers)
                for part, shape in layer.items()
            },
            "pooler.dense": (width, width),
            "classifier": (classes, width),
        }
        return {
            **{f"embeddings.{kind}_embeddings.weight": (rows, width) for kind, rows in embeddings.items()},
            **{f"{name}.weight": shape for name, shape in with_bias.items()},
            **{f"{name}.bias": shape[:1] for name, shape in with_bias.items()},
        }
