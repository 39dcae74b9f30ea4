"""A tiny random sentence-transformers model, which needs no download."""

import json

from tests.naive import WORDS
from tests.nn.bert.tiny import write_tiny_checkpoint


def write_json(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))


def write_tiny_model(folder, modules=("Normalize",), pooling=None, max_seq_length=64, **config):
    """`modules` come after the pooling, each in a folder such as `2_Dense`."""
    write_tiny_checkpoint(folder, [*WORDS, "no has addendum passage"], **config)
    listed = [
        {"type": f"sentence_transformers.models.{kind}", "path": f"{number}_{kind}" if number else ""}
        for number, kind in enumerate(["Transformer", "Pooling", *modules])
    ]
    write_json(folder / "modules.json", listed)
    write_json(folder / "1_Pooling/config.json", pooling or {"pooling_mode_mean_tokens": True})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": max_seq_length})
    return folder
