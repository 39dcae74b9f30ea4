"""The built-in lexicon's coverage of the problems, treatments and tests that people labelled in real notes.

The lists were tuned with the excerpts in view whose name hashes to an even number. The others are held out.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from benchmarks.annotation import prose
from benchmarks.harness import Comparison, Options, measure_cpu
from noterep.text.annotator import Annotator

Span = dict[str, Any]


def run(options: Options) -> Iterator[Comparison]:
    if not options.data:
        return
    annotator = Annotator.default()
    excerpts = [
        json.loads(line) for line in (options.data / "entities/excerpts.jsonl").read_text().splitlines()
    ]
    for part, parity in ("tuned", 0), ("held-out", 1):
        chosen = [each for each in excerpts if hashlib.sha256(each["id"].encode()).digest()[0] % 2 == parity]
        yield Comparison(
            "built-in lexicon", f"{len(chosen)} {part} excerpts", None, remark=_score(annotator, chosen)
        )
    texts = prose(options.data)
    ours = measure_cpu(lambda: annotator.annotate_batch(texts), repeats=3)
    remark = f"CPU time; {len(texts) / ours.seconds:,.0f} notes/s"
    yield Comparison("built-in lexicon", f"{len(texts):,} real notes", ours, remark=remark)


def _score(annotator: Annotator, excerpts: list[dict[str, Any]]) -> str:
    found = annotator.annotate_batch(pa.array([each["text"] for each in excerpts])).to_pylist()
    hits: dict[str, list[bool]] = {"problem": [], "treatment": [], "test": []}
    labelled = []
    for excerpt, mentions in zip(excerpts, found, strict=True):
        for span in excerpt["mentions"]:
            hits[span["type"]].append(_overlaps(span, mentions))
        labelled += [_overlaps(mention, excerpt["mentions"]) for mention in mentions]
    recalls = ", ".join(f"{sum(each) / len(each):.3f} of {len(each)} {kind}s" for kind, each in hits.items())
    return f"recall {recalls}; {sum(labelled) / len(labelled):.3f} of {len(labelled)} mentions in a labelled span"


def _overlaps(span: Span, others: list[Span]) -> bool:
    return any(span["start"] < other["end"] and other["start"] < span["end"] for other in others)
