import subprocess
import sys
from datetime import timedelta

import pytest

from noterep.cli import main
from noterep.config import load_config
from noterep.core.errors import InputError, without_data


def config_file(folder, text):
    (folder / "config.yaml").write_text(text)
    return str(folder / "config.yaml")


def test_defaults_are_the_paper_s_and_paths_start_at_the_file(tmp_path):
    config = load_config(config_file(tmp_path, "sources: {notes: {path: ../notes.csv}}"))
    assert (config.warehouse, config.sources.notes.path) == (
        str(tmp_path / "warehouse"),
        str(tmp_path.parent / "notes.csv"),
    )
    assert (config.cohort.lookback.days, config.vocabulary.min_notes, config.feature_sets["glove"].dim) == (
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


def test_an_unexpected_error_keeps_its_type_and_loses_its_data():
    with pytest.raises(RuntimeError, match="ValueError") as error, without_data():
        int("secret".upper())
    assert "SECRET" not in str(error.getrepr(style="native"))
