"""A tiny random BERT checkpoint, which needs no download."""

import json
import re
import string

import numpy as np
from safetensors.numpy import save_file

from noterep.nn.bert.architecture import Architecture

WORDS = ["bleeding", "stopped", "once", "warfarin", "was", "held", "no", "fever", "today", "did", "it"]


def random_pairs(count, longest, seed=0):
    """The first texts and the second, of any length from none."""
    random = np.random.default_rng(seed)
    return [
        [" ".join(random.choice(WORDS, random.integers(most))) for _ in range(count)] for most in (8, longest)
    ]


def write_tiny_checkpoint(folder, texts, **config):
    """Each word of the texts is one token, and other words are spelled out. `config` overrides config.json."""
    characters = string.ascii_lowercase + string.digits
    words = sorted({word for text in texts for word in re.findall(r"\w\w+", text.lower())})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *characters, *words]
    tokens += [f"##{character}" for character in characters]
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = {"model_type": "bert", "vocab_size": len(tokens), "initializer_range": 0.1, **sizes, **config}
    architecture = Architecture(**config)
    random = np.random.default_rng(0)
    weights = {
        name: np.float32(
            random.normal(name.endswith("LayerNorm.weight"), architecture.initializer_range, shape)
        )
        for name, shape in architecture.shapes(classes=1).items()
        if not name.startswith("classifier.")
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("".join(f"{token}\n" for token in tokens), encoding="utf-8")
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    return folder
