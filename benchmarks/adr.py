"""How well the ADR models do, through the commands. Small: the synthetic summaries. Large: the ADE corpus."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.harness import Comparison, Measurement, Options, measure
from noterep.adr.marking import PairFinder
from noterep.adr.models import load_reader
from noterep.adr.reviews import score_of
from noterep.adr.settings import Adr
from noterep.cli import main
from noterep.synthetic.extract import USUAL_SUMMARIES, write_extract
from noterep.warehouse.reader import Warehouse


def run(options: Options) -> Iterator[Comparison]:
    if "small" in options.sizes:
        folder = options.scratch / "adr-synthetic"
        write_extract(folder, USUAL_SUMMARIES, summaries=USUAL_SUMMARIES)
        yield Comparison("adr train, evaluate", "synthetic summaries", _fit(folder), remark=_scores(folder))
        if options.data:
            read = measure(lambda: _case_reports(folder, options.data / "naranjo/case_reports.jsonl"))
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
    return f"macro-F1 of relevance {relevance:.3f} (tf-idf {tfidf:.3f}); of causality: {models}"


def _case_reports(folder: Path, path: Path) -> str:
    """They name no pair, so each is read as a whole note."""
    reports = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    cases = PairFinder(Adr()).cases([(report["text"], None, None) for report in reports])
    readings = load_reader(Warehouse(str(folder / "warehouse")), "auto").read(cases)
    verdicts = Counter(
        (report["category"], score_of(reading.answers).category)
        for report, reading in zip(reports, readings, strict=True)
    )
    return ", ".join(f"{count} {theirs} read as {ours}" for (theirs, ours), count in sorted(verdicts.items()))
