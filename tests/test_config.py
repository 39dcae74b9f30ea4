import re
import subprocess
import sys
from datetime import timedelta

import pytest

from noterep.cli import main
from noterep.config import load_config
from noterep.core.errors import InputError
from noterep.core.paths import local_path


def config_file(folder, text):
    (folder / "config.yaml").write_text(text)
    return str(folder / "config.yaml")


def test_defaults_are_the_paper_s_and_paths_start_at_the_file(tmp_path):
    config = load_config(config_file(tmp_path, "sources: {notes: {path: ../notes.csv}}"))
    assert (config.warehouse, config.sources.notes.path) == (
        str(tmp_path / "warehouse"),
        str(tmp_path.parent / "notes.csv"),
    )
    assert (
        config.cohort.lookback.days,
        config.vocabulary.fewest_notes(["concepts"], 0),
        config.feature_sets["glove"].dim,
    ) == (
        365,
        50,
        300,
    )


def test_set_replaces_a_key_whole(tmp_path):
    path = config_file(
        tmp_path, "cohort: {path: c.csv, lookback: 2y}\nfeature_sets: {a: &a {kind: glove}, b: *a}"
    )
    config = load_config(
        path, ["cohort={index_time: 2024-01-01}", "feature_sets.a.dim=8", "spark.spark.driver.memory=2g"]
    )
    assert (config.cohort.path, config.cohort.index_time, config.cohort.lookback) == (
        None,
        "2024-01-01",
        timedelta(365),
    )
    assert [spec.dim for spec in config.feature_sets.values()] == [8, 300]
    assert config.spark == {"spark.driver.memory": "2g"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vocabulary: {min_note: 5}", "vocabulary.min_note: unknown key"),
        ("feature_sets: {g: {kind: glove, dim: 0}}", "feature_sets.g.dim: "),
        ("feature_sets: {../g: {kind: glove}}", "feature_sets.../g"),
        ("cohort: {lookback: 365}", "with its unit"),
        ("cohort: {index_time: 2024-02-30}", "day"),
        ("warehouse: a[1]", "a path with ["),
        ("timezone: Eastern", "unknown time zone"),
        ("seed: 1\nseed: 2", "line 2: seed is given twice"),
        ("sources: {notes: [", "line 1"),
        ("- a list", "a config is YAML with keys"),
        ("sources: {notes: {path: a.csv}, mentions: {path: b.csv}}", "not both"),
    ],
)
def test_a_bad_config_is_one_line_and_exit_2(tmp_path, capsys, text, message):
    assert main(["run", config_file(tmp_path, text)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_config_error_loads_no_heavy_library(tmp_path):
    script = "import sys, noterep.cli; noterep.cli.main(sys.argv[1:]);"
    script += "print({'pyspark', 'pyarrow', 'numpy'} & set(sys.modules))"
    command = [sys.executable, "-c", script, "run", config_file(tmp_path, "nope: 1")]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"


def test_missing_jars_are_named(tmp_path, monkeypatch):
    from noterep.engine.jars import delta_jars

    monkeypatch.setenv("NOTEREP_JARS", str(tmp_path))
    with pytest.raises(InputError, match=r"delta-spark_.*\.jar and delta-storage-.*\.jar"):
        delta_jars()


def laughs(times):
    return "a0: &a0 {k: v}\n" + "".join(
        f"a{n + 1}: &a{n + 1} {{<<: [{', '.join([f'*a{n}'] * times)}]}}\n" for n in range(40)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("seed: " + "[" * 5000 + "]" * 5000, "nested more than 32", id="lists"),
        pytest.param("{a: " * 5000 + "}" * 5000, "nested more than 32", id="maps"),
        pytest.param("- " * 5000, "nested more than 32", id="blocks"),
        pytest.param(laughs(1), "nested more than 32", id="a chain of aliases"),
        pytest.param(laughs(9), "each use of an alias", id="an alias bomb"),
        pytest.param(f"a: &a {'x' * 60_000}\nb: [{'*a, ' * 20}]", "each use of an alias", id="long aliases"),
        pytest.param("a: &a [*a]", "inside itself", id="a loop"),
        pytest.param("#" * (2 << 20), "up to 1 MB", id="huge"),
        pytest.param("seed: 1" + ":1" * 40_000, "65,536 characters", id="base 60"),
        pytest.param("seed: !!bool maybe", "its tag", id="a tag"),
        pytest.param("seed: !!map [a]", "expected a mapping", id="a list as a map"),
        pytest.param("? [a]\n: b", "unhashable", id="a list as a key"),
    ],
)
def test_yaml_past_the_limits_is_one_line_in_a_file_and_in_set(tmp_path, capsys, text, message):
    for content, options in ((text, []), ("", [f"--set=seed={text}"])):
        assert main(["run", config_file(tmp_path, content), *options]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert message in line


def test_a_key_of_set_may_not_be_nested_without_end(tmp_path):
    with pytest.raises(InputError, match="nested more than 32"):
        load_config(config_file(tmp_path, ""), ["a." * 5000 + "a=1"])


@pytest.mark.parametrize("prefix", ["file:", "file://", "file://localhost", "FILE:"])
def test_a_file_uri_is_that_place(tmp_path, prefix):
    text = f"warehouse: '{prefix}/data/a%20b#1'\nsources: {{notes: {{path: '{prefix}/data/part?.csv'}}}}"
    config = load_config(config_file(tmp_path, text))
    assert local_path(config.warehouse) == "/data/a b#1"
    assert local_path(config.sources.notes.path) == "/data/part?.csv"


@pytest.mark.parametrize(
    "place",
    ["dbfs:/mnt/w", "dbfs:///mnt/w", "dbfs:w", "file:w", "file://host/w", "s3:/b/w", r"C:\w", "nothing://w"],
)
def test_what_only_looks_like_a_uri_never_becomes_a_folder(tmp_path, monkeypatch, capsys, place):
    monkeypatch.chdir(tmp_path)
    path = config_file(tmp_path, "sources: {notes: {path: config.yaml}}\ntracking: {enabled: false}")
    for arguments in (
        ["ingest", path, f"--set=warehouse={place}"],
        ["check", path, f"--set=sources.notes.path={place}"],
        ["export", path, "--out", place],
        ["synth", place, "--patients=1"],
    ):
        assert main(arguments) == 2
        assert re.search("URI|on this machine", capsys.readouterr().err)
    assert [file.name for file in tmp_path.iterdir()] == ["config.yaml"]
