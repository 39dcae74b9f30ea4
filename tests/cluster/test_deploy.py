"""The files in deploy/, each with its own tool."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import noterep
from noterep.engine.jars import delta_jars, s3_jars
from tests.cluster.kubernetes import api_server, run_pod
from tests.cluster.servers import BUCKET, HOST, SECRET, find, upload, wait_for
from tests.hospital import Site, first_notes

pytestmark = pytest.mark.cluster

CHECKOUT = Path(__file__).parents[2]
DEPLOY = CHECKOUT / "deploy"


def test_the_scripts_pass_shellcheck():
    subprocess.run([find("shellcheck"), *DEPLOY.glob("*.sh")], check=True)


def test_an_editable_install_is_not_packed(tmp_path):
    done = subprocess.run(
        [DEPLOY / "pack.sh", sys.prefix, tmp_path / "packed.tar.gz"], capture_output=True, text=True
    )
    assert (done.returncode, "editable" in done.stderr) == (2, True)


@pytest.fixture
def api(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as api:
        api.kubectl("apply", "--validate=strict", "--kustomize", DEPLOY / "kubernetes")
        yield api


def test_the_scheduled_pod_gets_an_executor_with_its_own_role_and_ingests(api, s3, tmp_path):
    site = Site(tmp_path / "site").create()
    upload(site.folder / "notes", f"s3://{BUCKET}/extracts/notes")
    (site.folder / "events").mkdir()
    (site.folder / "events.csv").rename(site.folder / "events/events.csv")
    upload(site.folder / "events", f"s3://{BUCKET}/extracts/events")

    # The commands of docs/deployment.md for a job by hand. With no controllers here, its pod is made by hand too.
    job = api.kubectl("create", "job", "first", "--from=cronjob/nightly", "--dry-run=client", "--output=yaml")
    job = api.kubectl("set", "env", "--local", "--filename=-", "COMMAND=ingest", "--output=yaml", given=job)
    api.kubectl("create", "--filename=-", given=job)
    spec = api.get("job", "first")["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "first"}, "spec": spec}
    api.kubectl("create", "--filename=-", given=json.dumps(pod))
    for name, text in api.get("configmap", spec["volumes"][0]["configMap"]["name"])["data"].items():
        (tmp_path / name).write_text(text)

    paths = {"/etc/noterep": tmp_path, "/opt/noterep": CHECKOUT}
    image = {
        "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_DIST_CLASSPATH": (jars := ":".join(map(str, [*delta_jars(), *s3_jars()]))),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",
    }
    account = {"KUBECONFIG": str(api.kubeconfig("driver", api.kubectl("create", "token", "driver").strip()))}
    small = {
        "master": f"k8s://{api.url}",
        "executor.instances": 1,
        "executor.cores": 1,
        "sql.shuffle.partitions": 2,
    }
    options = [f"--conf=spark.{key}={value}" for key, value in (small | {"driver.bindAddress": HOST}).items()]
    with ExitStack() as stack:
        driver = stack.enter_context(
            run_pod(api.get("pod", "first"), tmp_path / "driver", paths, image | s3 | account, options)
        )
        (executor,) = wait_for(lambda: api.get("pods", "--selector=spark-role=executor")["items"], driver)
        stack.enter_context(
            run_pod(executor, tmp_path / "executor", paths, image | {"SPARK_CLASSPATH": jars})
        )
        assert driver.wait(600) == 0, driver.log.read_text()[-8000:]

    assert len(noterep.open(f"s3://{BUCKET}/warehouse").table("notes")) == len(first_notes())
    assert executor["spec"]["containers"][0]["image"] == "noterep:cpu"
    assert SECRET not in json.dumps(executor)
    assert "Forbidden" not in driver.log.read_text()
    assert api.get("pods", "--selector=spark-role=executor")["items"] == []
