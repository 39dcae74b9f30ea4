"""The guides and the page on extending are followed step by step, as a reader would."""

import os
import re
import shutil
import signal
import subprocess
import sys
from urllib.request import urlopen

import pandas as pd
import polars as pl
import pytest

import noterep
from noterep.cli import main
from noterep.synthetic.extract import write_extract
from tests.docs.pages import DOCS, ROOT, blocks_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def extract(tmp_path_factory):
    """The files that the guides start from: a small synthetic hospital, each of whose stays lasts a day."""
    made, folder = tmp_path_factory.mktemp("hospital"), tmp_path_factory.mktemp("extract")
    write_extract(made, 300, reactions=True)
    notes, events = (pd.read_parquet(made / name) for name in ("notes", "events"))
    stays = events[events["kind"] == "admission"]
    discharges = stays.assign(kind="discharge", event_time=stays["event_time"] + pd.Timedelta(days=1))
    for name, rows in {"notes": notes, "events": pd.concat([events, discharges])}.items():
        (folder / name).mkdir()
        rows.to_csv(folder / name / "history.csv", index=False)
    return folder


@pytest.fixture
def folder(extract, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(extract, tmp_path / "work"))
    return tmp_path / "work"


def follow(page, folder, do):
    """Saves a page's files, makes its edits, runs its Python, and passes each of its commands to `do`."""
    names = {}
    for block in blocks_of(DOCS / page):
        if block.file:
            block.save(folder)
        elif block.language == "diff":
            edit(folder, block.text)
        elif block.language == "python":
            block.run(names)
        for arguments in block.commands():
            do(arguments)


def edit(folder, diff):
    for name, hunks in re.findall(r"^--- (.+)\n((?:(?!--- ).*\n)+)", diff, re.MULTILINE):
        for hunk in hunks.split("@@\n"):
            lines, text = hunk.splitlines(keepends=True), (folder / name).read_text()
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            assert old in text
            (folder / name).write_text(text.replace(old, new, 1))


def run_here(arguments):
    if arguments[0] == "evaluate":  # as the guide says to, for so few patients
        arguments = [*arguments, "--set", "evaluation={sizes: [25], repeats: 2}"]
    if arguments[:2] != ["adr", "review"]:
        assert main(arguments) == 0, arguments
    else:
        open_review_page(arguments)


def open_review_page(arguments):
    command, environment = (
        [sys.executable, "-m", "noterep", *arguments],
        os.environ | {"PYTHONPATH": str(ROOT)},
    )
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            with urlopen(re.search(r"http://127\.0\.0\.1\S+", server.stdout.readline())[0]) as page:
                assert page.status == 200
        finally:
            server.send_signal(signal.SIGTERM)


def test_the_risk_guide_ends_in_scores_with_reasons(folder):
    follow("guides/risk-model.md", folder, run_here)
    scores = pd.read_csv("out/models/back/scores.csv")
    assert len(scores) > 100
    assert scores["reasons"].notna().all()
    assert (folder / "results" / "report.html").exists()


def test_the_adr_guide_ends_in_cases_and_a_report(folder):
    follow("guides/adr-surveillance.md", folder, run_here)
    assert len(noterep.open("warehouse").table("adr_cases")) > 0
    assert (folder / "committee" / "report.html").exists()
    assert (folder / "review" / "cases.xlsx").exists()


def test_the_nightly_guide_s_jobs_follow_each_other(folder):
    """They run in this process here. tests/cluster submits the same scripts to a cluster."""
    follow("guides/nightly.md", folder, run_here)
    assert (folder / "out" / "models" / "back" / "scores.csv").exists()
    assert len(noterep.open("warehouse").table("adr_cases")) > 0


def test_the_extensions_work_in_a_copy_of_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(folder := tmp_path)
    shutil.copytree(ROOT / "noterep", folder / "noterep")

    def run_the_copy(arguments):  # `-m` looks in the current folder first
        subprocess.run([sys.executable, "-m", "noterep", *arguments], check=True)

    follow("extending.md", folder, run_the_copy)
    notes = noterep.open("acme-warehouse").table("notes").set_index("note_id")
    assert notes["available_time"].to_dict() == {"D1": pd.Timestamp("2024-03-02 09:00")}
    stored = pl.read_delta("hospital/warehouse/feature_sets/twice/v1/features").to_arrow()
    assert {value for vector in stored["vector"].drop_null().to_pylist() for value in vector["values"]} == {1}
