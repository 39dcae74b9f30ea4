"""Jobs through a Spark Connect server on loopback, which has plain Spark and no Delta."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import pandas as pd
import pyarrow as pa
import pyspark
import pytest
from pyspark.errors import AnalysisException

from noterep.cli import main
from noterep.engine.connect import ConnectEngine
from tests.cluster.servers import HOST, bare_environment, free_ports, running, wait_for
from tests.hospital import PATIENTS, Site
from tests.naive import Row, day

SETTINGS = {
    "feature_sets__bow": "{kind: bow}",
    "evaluation": "{sizes: [8], repeats: 2, prevalence: 0.5, folds: 2}",
}
CLIENT = """
import json, sys
import noterep
from noterep.cli import main
from pyspark.sql import SparkSession

exits = [main(command) for command in json.loads(sys.argv[2])]
store, spark = noterep.open(sys.argv[1]), SparkSession.getActiveSession()
rows = spark.createDataFrame([("patient1", "2024-01-31 09:00")], "patient_id string, index_time string")
vector = store.feature_set("glove").at(rows).first().vector
notes = store.register_views().sql("SELECT count(*) FROM notes").first()[0]
print(json.dumps({"exits": exits, "session": type(spark).__module__, "vector": vector, "notes": notes}))
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, home, (port,) = tmp_path_factory.mktemp("connect"), Path(pyspark.__file__).parent, free_ports(1)
    settings = {
        "connect.grpc.binding.address": HOST,
        "connect.grpc.binding.port": port,
        "ui.enabled": "false",
    }
    command = [
        home / "bin/spark-submit",
        "--master",
        "local[2]",
        "--driver-java-options",
        "-XX:TieredStopAtLevel=1",
    ]
    command += [f"--conf=spark.{key}={value}" for key, value in settings.items()]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    environment = bare_environment(folder) | {"SPARK_HOME": str(home), "PYSPARK_PYTHON": sys.executable}
    with running(command, folder, environment) as process:
        wait_for(lambda: not socket.create_connection((HOST, port)).close(), process)
        yield f"sc://{HOST}:{port}"


def commands_of(site, **settings):
    site.write(
        "night.csv", [Row("new", PATIENTS[0], day(36), "gout"), Row("old1", PATIENTS[1], day(1), "rash")]
    )
    settings |= SETTINGS
    return [
        site.arguments("run", **settings),
        site.arguments("refresh", "--as-of=2024-02-08", sources__notes__path="night.csv", **settings),
        site.arguments("evaluate", "--out", site.folder / "out", **settings),
    ]


@pytest.mark.slow
@pytest.mark.skipif(pyspark.__version__ < "4", reason="Spark 3.5 ships no server")
def test_run_refresh_and_evaluate_give_the_local_engine_s_tables(server, tmp_path):
    local, remote = (Site(tmp_path / name).create() for name in ("local", "remote"))
    assert [*map(main, commands_of(local))] == [0, 0, 0]
    settings = {"engine": "auto", "spark": json.dumps({"spark.remote": server})}
    commands = commands_of(remote, **settings)
    commands.append(remote.arguments("run", feature_sets__gru="{kind: gru}", training__workers=2, **settings))
    commands.append(remote.arguments("annotate", annotator="{spark_nlp: pipeline}", **settings))
    environment = {key: value for key, value in os.environ.items() if "SPARK" not in key} | {
        "JAVA_HOME": "none"
    }
    done = subprocess.run(
        [sys.executable, "-c", CLIENT, remote.warehouse, json.dumps(commands)],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    vector = local.glove().at(pd.DataFrame({"patient_id": ["patient1"], "index_time": day(30)}))["vector"][0]
    expected = {"session": "pyspark.sql.connect.session", "vector": vector.tolist(), "notes": 121}
    assert json.loads(done.stdout) == {"exits": [0, 0, 0, 2, 2], **expected}
    assert remote.delta_tables() == local.delta_tables()
    results = [pd.read_csv(site.folder / "out/results.csv") for site in (local, remote)]
    assert len(results[0])
    pd.testing.assert_frame_equal(*results)
    refusals = [line for line in done.stderr.splitlines() if "cannot run through Spark Connect" in line]
    assert ["Horovod" in refusals[0], "Spark NLP" in refusals[1]] == [True, True]


def test_a_cluster_may_refuse_settings_and_caching():
    session = MagicMock()
    frame = session.range.return_value
    session.conf.set.side_effect = frame.persist.side_effect = AnalysisException("Not on serverless compute")
    with ConnectEngine(session) as engine:
        kept = engine.dataset_of(engine.numbers(3, 1), pa.schema({"id": pa.int64()})).keep()
    assert engine.to_frame(kept) is frame
    assert (session.conf.unset.called, frame.unpersist.called) == (False, False)
