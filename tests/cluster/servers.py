"""The servers of a small site, each in a process of its own and on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.request import urlopen

import psutil
from pyarrow import fs

from noterep.core.locations import filesystem

HOST = "127.0.0.1"
BUCKET = "hospital"
KEY, SECRET = "MADEUPKEY", "made-up/secret+1"


def find(program):
    assert shutil.which(program), f"{program} is missing: `make test-cluster` installs it"
    return shutil.which(program)


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def wait_for(condition, process, seconds=180):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + seconds
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError):
            if value := condition():
                return value
        time.sleep(0.1)
    raise RuntimeError(f"Waited in vain for {process.args[:2]}:\n{process.log.read_text()[-4000:]}")


def kill(process):
    """With all that it started, as when a machine loses power."""
    with suppress(psutil.NoSuchProcess):
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(signal.SIGKILL)
    process.wait()


@contextmanager
def running(command, folder, environment):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log").open("w") as log:
        process = subprocess.Popen([*map(str, command)], cwd=folder, env=environment, stdout=log, stderr=log)
    process.log = folder / "log"
    try:
        yield process
    finally:
        if process.poll() is None:
            kill(process)


def bare_environment(folder):
    """Nothing of the tests' own: no Python environment, no keys, and a home of its own."""
    kept = {name: os.environ[name] for name in ("JAVA_HOME",) if name in os.environ}
    return kept | {
        "PATH": os.defpath,
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "LANG": "C.UTF-8",
        "AWS_EC2_METADATA_DISABLED": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "SPARK_LOCAL_IP": HOST,
    }


@contextmanager
def object_store(folder):
    """Gives the variables that its users set."""
    folder.mkdir(exist_ok=True)
    user = {"name": "noterep", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "keys.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [
        find("weed"),
        "server",
        f"-ip={HOST}",
        f"-ip.bind={HOST}",
        "-master.telemetry=false",
        f"-dir={folder}",
    ]
    command += ["-s3", "-s3.port.iceberg=0", "-s3.config=keys.json", "-master.volumeSizeLimitMB=256"]
    command += [
        "-volume.max=32",
        "-master.raftHashicorp",
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://{HOST}:{ports['s3.port']}"

    def takes_a_file():
        socket.create_connection((HOST, ports["s3.port"])).close()
        client = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            region="eu-west-1",
            endpoint_override=endpoint,
            allow_bucket_creation=True,
        )
        client.create_dir(BUCKET)
        with client.open_output_stream(f"{BUCKET}/ready") as file:
            return file.write(b"ready")

    with running(command, folder, bare_environment(folder)) as process:
        wait_for(takes_a_file, process)
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": "eu-west-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }


@contextmanager
def mlflow_server(folder):
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", port, "--workers", 1]
    command += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    environment = bare_environment(folder) | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with running(command, folder, environment) as process:
        wait_for(lambda: urlopen(f"http://{HOST}:{port}/health").status == 200, process)
        yield f"http://{HOST}:{port}"


class Standalone:
    """A Spark master and two workers of one core, which cannot see the `hidden` folders."""

    def __init__(self, spark_home, folder, hidden, stack):
        self.folder, self._home = folder, spark_home
        port, self._page = free_ports(2)
        self.url = f"spark://{HOST}:{port}"
        self.master = stack.enter_context(
            self._daemon("master", "master.Master", "--port", port, "--webui-port", self._page)
        )
        wait_for(self.status, self.master)
        options = ["--cores", 1, "--memory", "2g", "--webui-port", 0, "--work-dir", "work", self.url]
        self.workers = [
            stack.enter_context(self._daemon(name, "worker.Worker", *options, hidden=hidden))
            for name in ("worker0", "worker1")
        ]
        wait_for(lambda: self.status()["aliveworkers"] == 2, self.master)

    def status(self):
        return json.load(urlopen(f"http://{HOST}:{self._page}/json/"))

    def _daemon(self, name, java_class, *options, hidden=()):
        folder = self.folder / name
        command = [
            self._home / "bin/spark-class",
            f"org.apache.spark.deploy.{java_class}",
            "--host",
            HOST,
            *options,
        ]
        if hidden:
            hide = 'while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@"'
            command = [
                "unshare",
                "--mount",
                "--map-root-user",
                "sh",
                "-c",
                hide,
                "sh",
                *hidden,
                "--",
                *command,
            ]
        environment = bare_environment(folder) | {
            "SPARK_HOME": str(self._home),
            "SPARK_LOCAL_DIRS": str(folder),
            "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
        }
        return running(command, folder, environment)


def upload(folder, location):
    system, root = filesystem(location)
    for file in folder.rglob("*"):
        if file.is_file():
            fs.copy_files(str(file), f"{root}/{file.relative_to(folder)}", destination_filesystem=system)
