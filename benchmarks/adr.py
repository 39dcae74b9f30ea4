"""How fast `adr score` is, and how well the ADR models do, through the commands.

Small: real notes, and the synthetic summaries. Large: the ADE corpus.
"""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.harness import Comparison, Measurement, Options, measure, measure_cpu
from noterep.adr.finding.finder import ReactionFinder
from noterep.adr.knowledge import Knowledge
from noterep.adr.learning.models import load_reader
from noterep.adr.marking import mark_notes
from noterep.adr.reviews import score_of
from noterep.cli import main
from noterep.synthetic.extract import USUAL_SUMMARIES, write_extract
from noterep.warehouse.reader import Warehouse

_COPIES, _NOTES_EACH = 10, 20


def run(options: Options) -> Iterator[Comparison]:
    if "small" in options.sizes and options.data:
        yield from _scoring(options.scratch / "adr-score", options.data / "prose/notes.csv.gz")
    if "small" in options.sizes:
        folder = options.scratch / "adr-synthetic"
        write_extract(folder, USUAL_SUMMARIES, summaries=USUAL_SUMMARIES)
        yield Comparison("adr train, evaluate", "synthetic summaries", _fit(folder), remark=_scores(folder))
        if data := options.data:
            read = measure(lambda: _case_reports(folder, data / "naranjo/case_reports.jsonl"))
            yield Comparison("that encoder", "real case reports", read, remark=read.result)
    if "large" in options.sizes and options.data:
        folder = options.scratch / "adr-ade"
        folder.mkdir(exist_ok=True)
        config = {
            "sources": {
                name: {"path": f"{options.data.absolute()}/ade/{name}.csv.gz"}
                for name in ("notes", "answers")
            },
            "adr": {"encoder": "sentence-transformers/all-MiniLM-L6-v2"},
        }
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        yield Comparison("adr train, evaluate", "the ADE corpus", _fit(folder), remark=_scores(folder))


def _scoring(folder: Path, prose: Path) -> Iterator[Comparison]:
    """Deals copies of real notes out to patients, a week apart, so that there are histories to link."""
    texts = pd.concat([pd.read_csv(prose).text.sample(frac=1, random_state=seed) for seed in range(_COPIES)])
    numbers = pd.RangeIndex(len(texts))
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * (numbers % _NOTES_EACH), "D")
    notes = pd.DataFrame(
        {"note_id": numbers, "patient_id": numbers // _NOTES_EACH, "note_time": times, "text": texts.array}
    )
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "notes").mkdir(parents=True)
    (config := folder / "config.yaml").write_text("sources: {notes: {path: notes}}\nadr: {}\nengine: local\n")
    is_late = numbers % 100 == _NOTES_EACH - 1
    for name, own in (("all at once", notes[~is_late]), ("a night", notes[is_late])):
        own.to_parquet(folder / f"notes/{name}.parquet")
        main(["ingest", str(config)])
        took = measure_cpu(lambda: main(["adr", "score", str(config)]))
        remark = f"{len(own) / took.seconds:,.0f} notes a CPU-second"
        yield Comparison(f"adr score, {name}", f"{len(own):,} real notes", took, remark=remark)


def _fit(folder: Path) -> Measurement:
    shutil.rmtree(folder / "warehouse", ignore_errors=True)
    config = str(folder / "config.yaml")
    measured = measure(
        lambda: (
            main(["adr", "train", config])
            or main(["adr", "evaluate", config, "--out", str(folder / "results")])
        )
    )
    if measured.result:
        raise SystemExit(measured.result)
    return measured


def _scores(folder: Path) -> str:
    relevance = pd.read_csv(folder / "results/relevance.csv", index_col="label").f1["macro"]
    tfidf = pd.read_csv(folder / "results/relevance_baselines.csv", index_col=["model", "label"]).f1[
        "tfidf", "macro"
    ]
    causality = pd.read_csv(folder / "results/causality.csv", index_col="model").macro_f1
    models = ", ".join(f"{name} {score:.2f}" for name, score in causality.items())
    stages = pd.read_csv(folder / "results/relevance_stages.csv").query("label == 'macro'")
    alone = ", ".join(f"{row.model} {row.f1:.3f}" for row in stages.itertuples())
    return f"macro-F1 of relevance {relevance:.3f} ({alone}, tf-idf {tfidf:.3f}); of causality: {models}"


def _case_reports(folder: Path, path: Path) -> str:
    """They name no pair, so each is read as a whole note."""
    reports = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    cases = mark_notes([(report["text"], None, None) for report in reports], Knowledge(ReactionFinder()))
    readings = load_reader(Warehouse(str(folder / "warehouse")), "auto").read(cases)
    verdicts = Counter(
        (report["category"], score_of(reading.answers).category)
        for report, reading in zip(reports, readings, strict=True)
    )
    return ", ".join(f"{count} {theirs} read as {ours}" for (theirs, ours), count in sorted(verdicts.items()))
