"""The annotator on one core: accuracy, speed and huge notes.

For the peer, install medspacy==1.3.1 and numpy<2 in an environment of their own,
and pass --peer medspacy=ITS_PYTHON.
"""

import gzip
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.harness import Comparison, Measurement, Options, measure_cpu
from noterep.core.tokens import FLAGS
from noterep.ingest.blocks import read_table
from noterep.text.annotator import Annotator

_HARD_NOTES = {
    "prose": "She denies fever, chills or chest pain.\nHer mother had gout. Plan: return if fever.\n\n",
    "one line": "no fever, chest pain and gout (mother) ",
    "one word": "a",
    "unclosed tags": "[**x ",
    "hyphens": "chest-",
    "a form": "fever: [ ] yes [x] no: ",
    "dots": ".",
    "flattened lines": "PMH  history of gout  stopped in 2010  ",
    "values": "INR 8.2 -> 1,2/3 ",
}


def run(options: Options) -> Iterator[Comparison]:
    if options.data:
        yield from _context_accuracy(options, options.data)
        yield from _builtin_accuracy(options.data)
        yield from _speed(options, options.data)
    yield from _huge_notes()


def prose(data: Path) -> pa.Array:
    return read_table(str(data / "prose/notes.csv.gz"), ["text"])["text"].combine_chunks()


def _medspacy(options: Options, **task: Any) -> Any:
    command: list[Path | str] = [
        options.peers["medspacy"],
        "-P",
        Path(__file__).with_name("annotation_medspacy.py"),
    ]
    done = subprocess.run(command, input=json.dumps(task), text=True, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def _speed(options: Options, data: Path) -> Iterator[Comparison]:
    lexicon = data / "prose/lexicon.tsv.gz"
    annotator, texts = Annotator.from_file(lexicon), prose(data)
    texts = texts if "large" in options.sizes else texts[::10]
    strings, theirs = texts.to_pylist(), None
    if "medspacy" in options.peers:
        terms = read_table(str(lexicon), ["term"])["term"].to_pylist()
        theirs = Measurement(_medspacy(options, terms=terms, texts=strings))
    ways = {
        "annotate_batch": lambda: annotator.annotate_batch(texts),
        "annotate": lambda: [annotator.annotate(text) for text in strings],
    }
    for name, way in ways.items():
        ours = measure_cpu(way, repeats=5)
        remark = f"CPU time; {len(texts) / ours.seconds:,.0f} notes/s"
        yield Comparison(name, f"{len(texts):,} real notes", ours, "medspaCy", theirs, remark)


def _flags(case: dict[str, Any]) -> dict[str, bool]:
    mentions = Annotator({case["target"]: "C"}).annotate(case["text"])
    found = [mention for mention in mentions if mention.start <= case["start"] < mention.end]
    return {flag: bool(found) and getattr(found[0], flag) for flag in FLAGS}


def _score(cases: list[dict[str, Any]], answers: list[dict[str, bool]]) -> str:
    if "family" in cases[0]:
        return f"{sum(a.items() <= case.items() for a, case in zip(answers, cases, strict=True))} right"
    pairs = [(answer["negated"], case["negated"]) for answer, case in zip(answers, cases, strict=True)]
    return f"negation F1 {2 * pairs.count((True, True)) / sum(map(sum, pairs)):.3f}"


def _context_accuracy(options: Options, data: Path) -> Iterator[Comparison]:
    for name in "negex", "hard", "exports":
        cases = [json.loads(line) for line in (data / f"context/{name}.jsonl").read_text().splitlines()]
        ours = measure_cpu(lambda: [_flags(case) for case in cases])  # noqa: B023 (it runs at once)
        remark = _score(cases, ours.result)
        if "medspacy" in options.peers:
            remark += f"; medspaCy {_score(cases, _medspacy(options, cases=cases))}"
        yield Comparison("context", f"{len(cases):,} {name} sentences", ours, remark=remark)


def _builtin_accuracy(data: Path) -> Iterator[Comparison]:
    """Exact spans. The lists were tuned with the first 500 abstracts in view, so these are the others."""
    with gzip.open(data / "cdr/abstracts.jsonl.gz") as file:
        abstracts = [json.loads(line) for line in file][500:]
    annotator = Annotator.default()
    ours = measure_cpu(lambda: annotator.annotate_batch(pa.array([a["text"] for a in abstracts])).to_pylist())
    for kind, group in ("Disease", "disorder/"), ("Chemical", "drug/"):
        true = {
            (i, m["start"], m["end"])
            for i, a in enumerate(abstracts)
            for m in a["mentions"]
            if m["type"] == kind
        }
        found = {
            (i, m["start"], m["end"])
            for i, ms in enumerate(ours.result)
            for m in ms
            if group in m["concept_id"]
        }
        precision, recall = len(true & found) / len(found), len(true & found) / len(true)
        remark = f"precision {precision:.3f}, recall {recall:.3f}, F1 {2 / (1 / precision + 1 / recall):.3f}"
        yield Comparison("built-in lexicon", f"{len(abstracts)} CDR abstracts, {kind}", ours, remark=remark)


def _huge_notes() -> Iterator[Comparison]:
    annotator = Annotator(dict.fromkeys(["fever", "chest pain", "gout"], "C") | {"INR": "I"})
    for name, unit in _HARD_NOTES.items():
        notes = [pa.array([unit * (megabytes * 10**6 // len(unit))]) for megabytes in (1, 5)]
        one, five = (measure_cpu(lambda: annotator.annotate_batch(note), repeats=3) for note in notes)  # noqa: B023
        remark = f"CPU time; {five.seconds / one.seconds:.1f} times that of 1 MB"
        yield Comparison("annotate", f"one note of 5 MB: {name}", five, remark=remark)
