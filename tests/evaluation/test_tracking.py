import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from noterep.core.errors import InputError
from noterep.core.settings import Tracking
from noterep.core.tracking import check_tracking, log_run, redact

CONFIG = {
    "warehouse": "s3a://KEY:se/cret@bucket/warehouse",
    "lexicon": [{"path": "https://host/lexicon.tsv?signature=secret"}],
    "spark": {"spark.hadoop.fs.s3a.secret.key": "secret"},
    "feature_sets": {"glove": {"dim": 300}},
}


@pytest.fixture(autouse=True)
def no_ambient_server(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def record(tracking, warehouse, report):
    report.write_text("<p>report</p>")
    log_run(
        tracking,
        str(warehouse),
        "fit glove",
        config=CONFIG,
        tables={"notes": 3},
        metrics={"auroc.died (30d)?": 0.75, "undefined": float("nan")},
        curves={"loss": [0.5, 0.25]},
        artifacts=[report],
    )


def assert_recorded(uri, downloads):
    from mlflow import MlflowClient

    client = MlflowClient(uri)
    run = client.search_runs([client.get_experiment_by_name("noterep").experiment_id])[0]
    assert (run.info.run_name, run.info.status) == ("fit glove", "FINISHED")
    assert run.data.params["tables.notes"] == "3"
    assert run.data.params["feature_sets.glove.dim"] == "300"
    assert run.data.metrics == {"auroc.died _30d__": 0.75, "loss": 0.25}
    assert [point.value for point in client.get_metric_history(run.info.run_id, "loss")] == [0.5, 0.25]
    files = Path(client.download_artifacts(run.info.run_id, "", str(downloads)))
    assert (files / "report.html").read_text() == "<p>report</p>"
    assert "cret" not in json.dumps(list(run.data.params.values()))
    assert json.loads((files / "config.json").read_text()) == redact(CONFIG)


def free_port():
    with closing(socket.socket()) as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def test_the_default_store_lives_in_the_warehouse_and_moves_with_it(tmp_path):
    first, moved = tmp_path / "ware house", tmp_path / "moved"
    record(Tracking(), first, tmp_path / "report.html")
    shutil.move(first, moved)
    record(Tracking(), moved, tmp_path / "report.html")
    assert_recorded(f"sqlite:///{moved}/mlflow/mlflow.db", tmp_path)
    assert not first.exists()
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"


def test_credentials_are_hidden():
    assert redact(CONFIG) == {
        "warehouse": "s3a://***@bucket/warehouse",
        "lexicon": [{"path": "https://host/lexicon.tsv?***"}],
        "spark": {"spark.hadoop.fs.s3a.secret.key": "***"},
        "feature_sets": {"glove": {"dim": 300}},
    }


def test_a_remote_warehouse_needs_a_server_unless_tracking_is_off():
    with pytest.raises(InputError, match=r"tracking\.uri"):
        check_tracking(Tracking(), "s3a://bucket/warehouse")
    check_tracking(Tracking(enabled=False), "s3a://bucket/warehouse")


@pytest.mark.parametrize("uri", ["mlruns", "file:///data/mlruns", "mlflow:5000"])
def test_a_folder_is_not_a_tracking_uri(uri):
    with pytest.raises(InputError, match="server or a database"):
        check_tracking(Tracking(uri=uri), "warehouse")


def test_nothing_is_written_by_a_check_or_with_tracking_off(tmp_path):
    check_tracking(Tracking(), str(tmp_path))
    log_run(Tracking(enabled=False), str(tmp_path), "fit", config={}, tables={}, metrics={})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_server_takes_the_run_and_its_absence_is_one_plain_message(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--backend-store-uri",
        "sqlite:///server.db",
        *options,
    ]
    server = subprocess.Popen(command, cwd=tmp_path, start_new_session=True)
    try:
        while server.poll() is None and not listening(port):
            time.sleep(0.2)
        check_tracking(Tracking(uri=uri), "s3a://bucket/warehouse")
        record(Tracking(uri=uri), "s3a://bucket/warehouse", tmp_path / "report.html")
        assert_recorded(uri, tmp_path)
    finally:
        os.killpg(server.pid, 9)
        server.wait()
    with pytest.raises(InputError, match="cannot be reached") as refusal:
        check_tracking(Tracking(uri=f"http://user:secret@127.0.0.1:{port}"), "warehouse")
    assert "secret" not in str(refusal.value)


def listening(port):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
