"""Runs in transformers' own environment. Reads a task as JSON on stdin, and prints its result as JSON."""

import json
import sys
import time
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoTokenizer, BertForSequenceClassification

DEFAULT_BATCH = 32
SORTED_BATCH_TOKENS = 2048


def batches(lengths: list[int], by_length: bool) -> list[list[int]]:
    rows = list(range(len(lengths)))
    if by_length:
        rows.sort(key=lambda row: -lengths[row])
    made = []
    while rows:
        size = max(1, SORTED_BATCH_TOKENS // lengths[rows[0]]) if by_length else DEFAULT_BATCH
        made.append(rows[:size])
        rows = rows[size:]
    return made


@torch.inference_mode()
def score(model: Any, tokenizer: Any, pairs: list[list[str]], by_length: bool) -> dict[str, Any]:
    start = time.process_time()
    encoded = tokenizer([first for first, _ in pairs], [second for _, second in pairs])
    logits = torch.empty(len(pairs), model.num_labels)
    for rows in batches([len(ids) for ids in encoded["input_ids"]], by_length):
        batch = {name: [values[row] for row in rows] for name, values in encoded.items()}
        logits[rows] = model(**tokenizer.pad(batch, return_tensors="pt")).logits.float()
    seconds = time.process_time() - start
    return {
        "seconds": seconds,
        "token_ids": encoded["input_ids"],
        "probabilities": logits.softmax(1).tolist(),
    }


def run(checkpoint: str, weights: str, pairs: list[list[str]], ways: list[tuple[str, bool]]) -> list[Any]:
    """`weights` replace the checkpoint's. A way is a precision, float32 first, and whether to sort by length."""
    replaced = {
        name if name.startswith("classifier.") else f"bert.{name}": values
        for name, values in load_file(weights).items()
    }
    model = BertForSequenceClassification.from_pretrained(
        checkpoint, num_labels=len(replaced["classifier.bias"]), dtype=torch.float32
    ).eval()
    if unknown := model.load_state_dict(replaced, strict=False).unexpected_keys:
        raise KeyError(unknown)
    tokenizer = AutoTokenizer.from_pretrained(checkpoint)
    results = []
    for precision, by_length in ways:
        model.to(getattr(torch, precision))
        score(model, tokenizer, pairs[:2], by_length)
        results.append(score(model, tokenizer, pairs, by_length))
    return results


if __name__ == "__main__":
    print(json.dumps([run(**task) for task in json.load(sys.stdin)]))
