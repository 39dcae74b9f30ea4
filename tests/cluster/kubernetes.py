"""A real Kubernetes API server on loopback. There are no nodes, so pods are run here, as plain processes."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.cluster.servers import HOST, bare_environment, find, free_ports, running, wait_for

ADMIN = "made-up-token"


class Api:
    def __init__(self, folder, port):
        self.folder, self.url = folder, f"https://{HOST}:{port}"

    def kubeconfig(self, name, token):
        cluster = {"server": self.url, "certificate-authority": str(self.folder / "apiserver.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "here", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [
                {"name": "here", "context": {"cluster": "here", "user": name, "namespace": "noterep"}}
            ],
            "current-context": "here",
        }
        (path := self.folder / f"{name}.yaml").write_text(yaml.safe_dump(config))
        return path

    def kubectl(self, *arguments, given=None):
        command = [
            find("kubectl"),
            "--kubeconfig",
            self.kubeconfig("admin", ADMIN),
            "--cache-dir",
            self.folder,
            *arguments,
        ]
        done = subprocess.run(command, input=given, capture_output=True, text=True)
        if done.returncode:
            raise OSError(done.stderr)
        return done.stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))


@contextmanager
def api_server(folder):
    client, peer, port = free_ports(3)
    store, peers = f"http://{HOST}:{client}", f"http://{HOST}:{peer}"
    etcd = [find("etcd"), f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    subprocess.run(["openssl", "genrsa", "-out", folder / "accounts.key"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{ADMIN},admin,1,system:masters\n")
    options = {
        "etcd-servers": store,
        "bind-address": HOST,
        "advertise-address": HOST,
        "endpoint-reconciler-type": "none",
        "secure-port": port,
        "cert-dir": folder,
        "token-auth-file": "tokens.csv",
        "authorization-mode": "RBAC",
        "service-account-issuer": f"https://{HOST}",
        "service-account-key-file": "accounts.key",
        "service-account-signing-key-file": "accounts.key",
        "service-cluster-ip-range": "10.0.0.0/24",
    }
    command = [find("kube-apiserver"), *(f"--{name}={value}" for name, value in options.items())]
    environment, api = bare_environment(folder), Api(folder, port)
    with running(etcd, folder / "etcd", environment), running(command, folder, environment) as process:
        wait_for(lambda: api.kubectl("get", "--raw=/readyz"), process)
        yield api


def run_pod(pod, folder, paths, environment, first_options=()):
    """What a kubelet would do. `paths` says where the image's and the volumes' folders are here."""
    (container,) = pod["spec"]["containers"]
    fields = {"status.podIP": HOST} | {f"metadata.{key}": value for key, value in pod["metadata"].items()}
    variables = {
        each["name"]: fields[each["valueFrom"]["fieldRef"]["fieldPath"]]
        if "valueFrom" in each
        else each.get("value", "")
        for each in container["env"]
    }

    def here(text):
        text = re.sub(r"\$\((\w+)\)", lambda match: variables[match[1]], text)
        for inside, outside in (paths | {"/var/data": folder}).items():
            text = text.replace(inside, str(outside))
        return text

    program, *arguments = map(here, container["args"])
    entrypoint = Path(__file__).parents[2] / "deploy/entrypoint.sh"
    environment = (
        bare_environment(folder) | environment | {name: here(value) for name, value in variables.items()}
    )
    return running([entrypoint, program, *first_options, *arguments], folder, environment)
