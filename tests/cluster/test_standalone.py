"""A master and two workers, `spark-submit` with a packed environment, and all data on S3.

The workers can see neither the checkout's code nor the driver's folder, and have no keys of their own.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyspark
import pytest
import yaml
from platformdirs import user_cache_path
from pyarrow import fs

import noterep
from noterep.adr.learning import train
from noterep.adr.learning.models import load_reader
from noterep.cli import main
from noterep.core.locations import filesystem
from noterep.engine.jars import delta_jars
from noterep.synthetic.extract import SUMMARIES, write_extract
from noterep.warehouse.reader import Warehouse
from tests.cluster.servers import (
    BUCKET,
    HOST,
    SECRET,
    Standalone,
    bare_environment,
    find,
    kill,
    mlflow_server,
    running,
    upload,
    wait_for,
)
from tests.hospital import assert_same_frames
from tests.nn.bert.tiny import write_tiny_checkpoint

pytestmark = pytest.mark.cluster

CHECKOUT = Path(__file__).parents[2]
SPARK_HOME = Path(pyspark.__file__).parent
ROOT = f"s3://{BUCKET}/cluster"
SETTINGS = {
    "vocabulary": {"min_notes": 5},
    "feature_sets": {
        "gru": {"kind": "gru", "units": 8, "epochs": 2},
        "glove": {"kind": "glove", "dim": 16},
    },
    "training": {"workers": 2},
    "evaluation": {"sizes": [50], "repeats": 2, "feature_sets": ["glove"]},
    "tracking": {"enabled": False},
}
# Every step is divided among both workers, as for large inputs. The first task that counts GloVe's pairs tells where it
# runs and then waits to be killed, so that a worker dies in mid-task however quick the machine is.
# The tiny BERT would never beat the rules, so it is given every question: otherwise it would score nothing.
SCRIPT = """
import os, time
from noterep.adr.learning import train
from noterep.cli import main
from noterep.engine import dataset
from noterep.features import counting

def count_pairs_or_hang(*arguments, count_pairs=counting.count_pairs):
    try:
        os.symlink(os.getcwd(), {doomed!r})
    except FileExistsError:
        return count_pairs(*arguments)
    time.sleep(3600)

dataset.LEAST_TASK_BYTES, counting.count_pairs = 1, count_pairs_or_hang
train.questions_won = lambda reader, *_: list(reader.questions)
print("Exits:", [*map(main, {commands})])
"""
# Short jobs, for which Java's optimising compiler costs more than it saves.
QUICK = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m"


def install(environment):
    """An environment with a built copy of noterep, where `make setup` leaves a pointer to the checkout.

    The other packages take 3 GB, and minutes to send, so it points at this process's, unless NOTEREP_PACK_ALL is set.
    """
    if os.environ.get("NOTEREP_PACK_ALL"):
        shutil.copytree(sys.prefix, environment, symlinks=True)
    else:
        venv.create(environment, symlinks=True)
        (packages,) = environment.glob("lib/*/site-packages")
        (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
    command = [find("uv"), "pip", "install", "--quiet", "--python", environment / "bin/python", "--no-deps"]
    subprocess.run([*command, "--reinstall", CHECKOUT], check=True)
    # As if it had been used before it was packed: each executor would spend a minute on compiling the kernels.
    (installed,) = environment.glob("lib/*/site-packages/noterep")
    for file in (CHECKOUT / "noterep").rglob("*"):
        copy = installed / file.relative_to(CHECKOUT / "noterep")
        if file.suffix in (".nbi", ".nbc"):
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)
        elif file.suffix == ".py":
            shutil.copystat(file, copy)


class Site:
    def __init__(self, folder, s3, stack):
        self.driver, self.local, self._s3 = folder / "driver", folder / "driver/local", s3
        write_extract(self.local, 300, seed=3, summaries=30)
        write_tiny_checkpoint(self.driver / "bert", pd.read_parquet(self.local / SUMMARIES)["text"])
        self.tracking = stack.enter_context(mlflow_server(folder / "mlflow"))
        self._write_configs()
        self._write_night()
        upload(self.local, ROOT)

        self._environment = self.driver / "environment"
        install(self._environment)
        subprocess.run(
            [CHECKOUT / "deploy/pack.sh", self._environment, self.driver / "packed.tar.gz", "0"], check=True
        )
        hidden = [CHECKOUT / "noterep", self.driver, user_cache_path("noterep")]
        self.cluster = Standalone(SPARK_HOME, folder, hidden, stack)

    def _write_configs(self):
        config = yaml.safe_load((self.local / "config.yaml").read_text()) | SETTINGS
        config["adr"] |= {"encoder": str(self.driver / "bert"), "epochs": 1, "precision": "float32"}
        (self.local / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        for section in (*config["sources"].values(), config["lexicon"], config["cohort"]):
            section["path"] = f"{ROOT}/{section['path']}"
        config |= {"warehouse": f"{ROOT}/warehouse", "tracking": {"uri": self.tracking}}
        (self.driver / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))

    def _write_night(self):
        notes = pd.read_parquet(self.local / "notes")
        self._as_of = notes["note_time"].median().isoformat()
        night = notes[::50].assign(note_id=lambda rows: "night-" + rows["note_id"].astype(str))
        night.to_parquet(self.local / "night.parquet")

    def commands(self, config, root):
        return [
            ["adr", "train", str(config)],
            ["run", str(config)],
            [
                "refresh",
                str(config),
                "--as-of",
                self._as_of,
                "--set",
                f"sources.notes.path={root}/night.parquet",
            ],
            ["evaluate", str(config), "--out", f"{root}/results"],
        ]

    def submit(self, script):
        settings = {
            "spark.driver.host": HOST,
            "spark.driver.bindAddress": HOST,
            "spark.ui.enabled": "false",
            "spark.log.level": "INFO",  # the tests read what became of tasks and executors
            "spark.network.timeout": "600s",
            "spark.executor.extraJavaOptions": QUICK,
            "spark.sql.shuffle.partitions": 4,
            "spark.sql.codegen.wholeStage": "false",
        }
        command = [
            SPARK_HOME / "bin/spark-submit",
            "--master",
            self.cluster.url,
            "--driver-java-options",
            QUICK,
        ]
        command += ["--archives", f"{self.driver}/packed.tar.gz#environment"]
        command += [f"--conf={key}={value}" for key, value in settings.items()]
        folder = self.driver / "job"
        command += [f"--conf=spark.local.dir={folder}"]
        environment = bare_environment(folder) | self._s3
        environment |= {
            "PATH": f"{self._environment}/bin:{environment['PATH']}",
            "SPARK_HOME": str(SPARK_HOME),
            "PYSPARK_DRIVER_PYTHON": "python",
            "PYSPARK_PYTHON": "./environment/bin/python",
            "NOTEREP_JARS": str(delta_jars()[0].parent),
        }
        return running([*command, script], folder, environment)

    def feature_sets(self, name):
        return [
            noterep.open(root).feature_set(name) for root in (f"{ROOT}/warehouse", self.local / "warehouse")
        ]


def executor_log(worker):
    return max(worker.log.parent.glob("work/*/*/stderr")).read_text()


def remove_environments(folder):
    """They take gigabytes. The logs stay."""
    (folder / "driver/packed.tar.gz").unlink(missing_ok=True)
    for pattern in ("driver/environment", "*/spark-*", "driver/*/spark-*", "worker*/work/*/*/*"):
        for path in folder.glob(pattern):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path.suffix in (".gz", ".jar"):
                path.unlink()


@pytest.fixture(scope="module")
def site(s3, spark, tmp_path_factory):
    """After each command, there and here. BERT and the GRU train on both workers; one then dies, in mid-task.

    The commands share one application, since each would spend a minute on starting.
    """
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack:
        stack.callback(remove_environments, folder)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(train, "questions_won", lambda reader, *_: list(reader.questions))
        site = Site(folder, s3, stack)
        there = site.commands(site.driver / "config.yaml", ROOT)
        there.append(["ingest", there[0][-1], "--set", f"warehouse={site.driver}/unshared"])
        script = site.driver / "commands.py"
        doomed = folder / "doomed"
        script.write_text(SCRIPT.format(commands=there, doomed=str(doomed)))
        with site.submit(script) as job:
            wait_for(doomed.is_symlink, job, 900)
            (worker,) = (
                each for each in site.cluster.workers if each.log.parent in doomed.readlink().parents
            )
            kill(worker)
            assert [*map(main, site.commands(site.local / "config.yaml", site.local))] == [0] * 4
            job.wait(900)
        site.log = job.log.read_text()
        assert "Exits: [0, 0, 0, 0, " in site.log, site.log[-8000:]
        yield site


def test_the_vectors_are_those_of_local_mode_though_a_worker_was_killed(site):
    theirs, ours = site.feature_sets("glove")
    assert_same_frames(theirs.concept_vectors(), ours.concept_vectors())
    assert_close(theirs.features(), ours.features(), 1e-6)
    assert_close(theirs.latest(), ours.latest(), 1e-6)
    assert site.log.index("gru: fitted") < site.log.index("Lost executor") < site.log.index("glove: fitted")
    assert re.search(r"Starting task \d+\.1 in stage", site.log)


def test_horovod_trains_across_both_workers_as_on_one_machine(site):
    for worker in site.cluster.workers:
        assert "entered the global sync" in executor_log(worker)
    assert_close(*(each.features() for each in site.feature_sets("gru")), 1e-6)
    system, root = filesystem(ROOT)
    left = system.get_file_info(fs.FileSelector(f"{root}/warehouse/_training", True, True))
    assert not [file for file in left if file.is_file]


def test_bert_from_the_driver_s_disk_learns_and_scores_as_on_one_machine(site):
    roots = (f"{ROOT}/warehouse", str(site.local / "warehouse"))
    theirs, ours = (load_reader(Warehouse(root), "float32").classifier.weights for root in roots)
    for name in ours:
        np.testing.assert_allclose(theirs[name], ours[name], atol=1e-4)
    theirs, ours = (
        noterep.open(root).table("adr_worklist").set_index(["note_id", "drug", "event"]).sort_index()
        for root in roots
    )
    assert (ours["q2_source"] == "model").any()
    pd.testing.assert_frame_equal(theirs, ours, atol=1e-4)


def test_the_results_reach_the_bucket_and_the_mlflow_server(site):
    from mlflow import MlflowClient

    system, root = filesystem(ROOT)
    results = pd.read_csv(system.open_input_file(f"{root}/results/results.csv"))
    assert len(results)
    pd.testing.assert_frame_equal(results, pd.read_csv(site.local / "results/results.csv"), atol=1e-4)

    client = MlflowClient(site.tracking)
    runs = client.search_runs([client.get_experiment_by_name("noterep").experiment_id])
    assert {run.info.run_name for run in runs} == {"adr train", "fit gru", "fit glove", "refresh", "evaluate"}
    assert "report.html" in [file.path for file in client.list_artifacts(runs[0].info.run_id)]


def test_a_warehouse_on_the_driver_s_disk_is_refused(site):
    assert "The executors do not see the folder" in site.log
    assert "Exits: [0, 0, 0, 0, 2]" in site.log


def test_no_log_has_the_secret_key(site):
    logs = [*site.cluster.folder.glob("*/log"), *site.driver.glob("*/log")]
    logs += site.cluster.folder.glob("worker*/work/*/*/std*")
    assert len(logs) > 6
    assert not [log for log in logs if SECRET in log.read_text()]


def assert_close(theirs, ours, tolerance):
    pd.testing.assert_frame_equal(theirs.drop(columns="vector"), ours.drop(columns="vector"))
    np.testing.assert_allclose(
        *(np.stack(each["vector"].dropna()) for each in (theirs, ours)), rtol=0, atol=tolerance
    )
