"""How well and how fast `find_reactions` does on the public data sets, with no training.

The rules were written against two thirds of each set. The other third is reported apart, as held out.
"""

import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from benchmarks.harness import Comparison, Options, measure_cpu
from noterep.adr.finding.finder import ReactionFinder
from noterep.adr.finding.results import Reaction
from noterep.adr.scale import naranjo_score
from noterep.adr.spans import Span, overlaps

Row = dict[str, Any]
# These notes' labels were seen while the rules were written.
_SEEN = {
    "abnormal-stress-test",
    "arm-pain-neuro-consult",
    "chronic-kidney-disease-consult",
    "chronic-sinusitis",
}


def run(options: Options) -> Iterator[Comparison]:
    if not options.data:
        return
    finder, folder = ReactionFinder(), options.data / "reactions"
    notes = dict(pd.read_csv(options.data / "prose/notes.csv.gz")[["note_id", "text"]].to_numpy())
    texts = pa.array(notes.values())
    found = measure_cpu(lambda: finder.find_batch(texts)[0], repeats=3)
    remark = f"{len(texts) / found.seconds:,.0f} notes a CPU-second; {len(found.result):,} pairs"
    yield Comparison("find_reactions", f"{len(texts):,} real notes", found, remark=remark)
    for part, is_held_out in (("tuned on", False), ("held out", True)):
        pairs, sentences, cases = (
            [row for row in read_rows(folder / name) if held_out(row[key]) == is_held_out]
            for name, key in (("notes.jsonl", "note_id"), ("phee.jsonl.gz", "pmid"), ("livertox.jsonl", "id"))
        )
        for name, outcomes in {
            "labelled pairs": on_notes(finder, pairs, notes),
            "PHEE": on_phee(finder, sentences),
            "LiverTox": on_livertox(finder, cases),
        }.items():
            yield Comparison("find_reactions", f"{name}, {part}", None, remark=shares(outcomes))
    remark = categories(finder, read_rows(options.data / "naranjo/case_reports.jsonl"))
    yield Comparison("find_reactions", "case reports' categories", None, remark=remark)


def read_rows(path: Path) -> list[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def held_out(key: str) -> bool:
    return key not in _SEEN and zlib.crc32(key.encode()) % 3 == 0


def shares(outcomes: Iterable[tuple[str, bool, Row]]) -> str:
    counts = Counter((measure, is_so) for measure, is_so, _ in outcomes)
    totals = {measure: counts[measure, True] + counts[measure, False] for measure, _ in sorted(counts)}
    return "; ".join(
        f"{name} {counts[name, True]}/{total} ({counts[name, True] / total:.2f})"
        for name, total in totals.items()
    )


def on_notes(
    finder: ReactionFinder, pairs: list[Row], notes: dict[str, str]
) -> Iterator[tuple[str, bool, Row]]:
    """A pair is found if a reaction's spans overlap its drug's and its event's words, or have their names."""
    for pair in pairs:
        text = notes[pair["note_id"]]
        drugs, events = (_places(text, pair[key]) for key in ("drug", "event"))
        found = [
            each
            for each in finder.find(text)
            if (overlaps(each.drug_span, drugs) or each.drug == finder.names.drug(pair["drug"]))
            and (overlaps(each.event_span, events) or each.event == finder.names.event(pair["event"]))
        ]
        yield "true pairs" if pair["reaction"] else "false pairs", bool(found), pair
        if pair["reaction"] and found:
            for number in map(str, range(2, 11)):
                ours, theirs = found[0].answers.get(int(number)), pair["answers"].get(number)
                if ours or theirs:
                    yield f"question {number}, where either answers", ours == theirs, pair


def on_phee(finder: ReactionFinder, sentences: list[Row]) -> Iterator[tuple[str, bool, Row]]:
    """A reaction is an adverse event with a drug and an effect, and is found if a pair overlaps one of each."""
    for sentence in sentences:
        found = finder.find(sentence["text"])
        for event in sentence["events"]:
            drugs, effects, indications = (
                [(each["start"], each["start"] + len(each["text"])) for each in event[key]]
                for key in ("drug", "effect", "indication")
            )
            if drugs and effects and event["type"] == "Adverse_event" and not event["negated"]:
                yield "reactions", _has(found, drugs, effects), sentence
            if drugs and indications:
                yield "indications", _has(found, drugs, indications), sentence


def on_livertox(finder: ReactionFinder, cases: list[Row]) -> Iterator[tuple[str, bool, Row]]:
    for case in cases:
        first = [each.drug for each in finder.find(case["text"])[:1]]
        yield "culprit first", first == [finder.names.drug(case["drug"])], case


def categories(finder: ReactionFinder, reports: list[Row]) -> str:
    """Compares the authors' category with that of the first reaction."""
    verdicts = Counter(
        (report["category"], naranjo_score(found[0].answers).category if found else "no reaction")
        for report in reports
        for found in [finder.find(report["text"])]
    )
    return ", ".join(f"{count} {theirs} read as {ours}" for (theirs, ours), count in sorted(verdicts.items()))


def _has(found: list[Reaction], drugs: list[Span], events: list[Span]) -> bool:
    return any(overlaps(each.drug_span, drugs) and overlaps(each.event_span, events) for each in found)


def _places(text: str, words: str) -> list[Span]:
    return [
        each.span() for each in re.finditer(r"\s+".join(map(re.escape, words.split())), text, re.IGNORECASE)
    ]
