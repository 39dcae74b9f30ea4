"""How long a reviewer waits in a real browser, from the key or the reload until the result has been painted.

The cases are planted. Their notes came in many deliveries, so each case's lie in different files, which is the
slowest layout to read. A fifth of the cases have been decided.
"""

import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import Comparison, Measurement, Options, measure
from noterep.adr.decisions.book import Decision, record_decisions
from noterep.adr.scale import QUESTIONS
from noterep.adr.tables import CASE_NOTES, CASES, SIGHTINGS
from noterep.core.arrays import TIME, conform, with_columns
from noterep.ingest.records import NOTES
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.writer import open_writer
from tests.adr.browsing import Server, chromium, open_page

SIZES = {
    "small": (5_000, 4),
    "large": (50_000, 20),
}  # cases, and deliveries with a note for each case's patient
REPEATS = 9
_READING = 500  # milliseconds before each key
_SENTENCE = "The reaction was thought to be due to the drug, which was stopped."
_NAMED = 5  # drugs and events in each note
_CITED = 3  # notes of each case
_UNTIL_PAINTED = """async ([key, watched]) => {
  const start = performance.now();
  await new Promise((changed) => {
    new MutationObserver(changed).observe(document.getElementById(watched), { childList: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  });
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  return (performance.now() - start) / 1000;
}"""
_NOTE_FIRST_PAINT = """new MutationObserver((_, observer) => {
  if (!document.querySelector("#rows tr")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => (document.body.dataset.seconds = performance.now() / 1000)));
}).observe(document, { childList: true, subtree: true })"""


def run(options: Options) -> Iterator[Comparison]:
    for size in options.sizes:
        cases, deliveries = SIZES[size]
        config, described = (
            _planted(options.scratch / f"review-{size}", cases, deliveries),
            f"{cases:,} cases",
        )
        described += f", {cases * deliveries:,} notes"
        started = measure(partial(Server, config))
        yield Comparison("adr review: start", described, started)
        with started.result as server, chromium() as browser:
            for stage, seconds in _waits(open_page(browser, server, "Benchmark")).items():
                remark = f"median of {REPEATS}; slowest {max(seconds):.2f} s"
                yield Comparison(
                    f"adr review: {stage}", described, Measurement(statistics.median(seconds)), remark=remark
                )


def _waits(page: Any) -> dict[str, list[float]]:
    def load() -> float:
        page.reload()
        return float(page.locator("body[data-seconds]").get_attribute("data-seconds"))

    def press(key: str, watched: str) -> float:
        page.wait_for_timeout(_READING)
        return page.evaluate(_UNTIL_PAINTED, [key, watched])

    page.add_init_script(_NOTE_FIRST_PAINT)
    waits = {"load the queue": [load() for _ in range(REPEATS)]}
    waits["dismiss in the queue"] = [press("d", "rows") for _ in range(REPEATS)]
    waits["open a case"] = [press("Enter", "note") for _ in range(REPEATS)]
    return waits


def _planted(folder: Path, count: int, deliveries: int) -> Path:
    if (config := folder / "config.yaml").exists():
        return config
    random, location = np.random.default_rng(0), str(folder / "warehouse")
    words = ["".join(map(chr, random.integers(97, 123, length))) for length in random.integers(2, 10, 5000)]
    texts = pa.array([f"{_SENTENCE} {' '.join(random.choice(words, 300))}" for _ in range(10_000)])
    cases = pa.table(
        {"case_id": [f"case{n}" for n in range(count)], "patient_id": [f"P{n}" for n in range(count)]}
    )
    cited = []
    with open_writer(location) as writer:
        for delivery in range(deliveries):
            times = pa.array((1_700_000_000 + delivery * 86_400 + np.arange(count)) * 10**6, TIME)
            notes = with_columns(
                cases,
                note_id=[f"N{delivery}-{n}" for n in range(count)],
                version=delivery * count + np.arange(count),
                note_time=times,
                available_time=times,
                deleted=False,
            )
            writer.write(NOTES, with_columns(notes, text=texts.take(random.integers(0, len(texts), count))))
            named = with_columns(notes, name_start=4, name_end=12, sentence=_SENTENCE)
            writer.write(
                SIGHTINGS, pa.concat_tables(with_columns(named, name=f"drug {n}") for n in range(_NAMED))
            )
            cited += [notes] * (delivery < _CITED)
        spans = {
            "start": 0,
            "end": len(_SENTENCE),
            "drug_start": 42,
            "drug_end": 46,
            "event_start": 4,
            "event_end": 12,
        }
        writer.write(
            CASE_NOTES, with_columns(pa.concat_tables(cited), **spans, sentence=_SENTENCE, repeats=False)
        )
        writer.write(CASES, _cases(cited, random))
        writer.publish("plant", {}, {})
    decided = [
        Decision(case_id=f"case{n}", reviewer="Benchmark", status="dismissed") for n in range(0, count, 5)
    ]
    record_decisions(Warehouse(location), decided)
    config.write_text("warehouse: warehouse\nadr: {}\n")
    return config


def _cases(cited: list[pa.Table], random: np.random.Generator) -> pa.Table:
    count = len(cited[0])
    columns: dict[str, Any] = {f"q{number}": "unknown" for number in QUESTIONS}
    for number, notes in enumerate(cited, 2):
        answer = {
            "": "yes",
            "_source": "rules",
            "_note_id": notes["note_id"],
            "_start": 0,
            "_end": len(_SENTENCE),
        }
        columns |= {f"q{number}{part}": value for part, value in answer.items()}
    for name, distinct in {"drug": 1000, "drug_class": 200, "event": 1000}.items():
        columns[name] = [f"{name} {number}" for number in random.integers(0, distinct, count)]
    columns |= {
        "first_time": cited[0]["note_time"],
        "last_time": cited[-1]["note_time"],
        "sentence": _SENTENCE,
    }
    columns |= {"confidence": random.random(count, np.float32), "total": 5, "category": "probable"}
    return conform(with_columns(cited[0], **columns), CASES.schema)
