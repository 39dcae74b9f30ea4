"""Starts one task's rank, in a process of its own: TensorFlow cannot change its GPU or threads once it has begun."""

import ipaddress
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import psutil

from noterep.core.errors import InputError, InternalError
from noterep.nn.extra import require_networks
from noterep.nn.plan import Plan
from noterep.nn.rank import FAILED, PEER_FAILED

_SECONDS_TO_MEET = 600  # a rank may be slow to load TensorFlow, or to save a large checkpoint


def run_rank(
    plan: Plan, task: int, host: str, gather: Callable[[str], Sequence[str]], environment: dict[str, str]
) -> None:
    """Runs this task's Horovod rank in a process of its own, and waits for it to end.

    Every task calls this. `gather` gives each of them what all of them passed, in the tasks' order.
    """
    try:
        require_networks()
        address, interface = _address_and_interface(host)
    except InputError as error:
        plan.record_failure(task, f"On the executor {host}: {error}", is_input=True)
        raise
    from horovod.runner.common.util.hosts import HostInfo, get_host_assignments
    from horovod.runner.gloo_run import create_run_env_vars, create_slot_env_vars

    hosts = list(gather(address))
    slots = get_host_assignments([HostInfo(*each) for each in Counter(hosts).items()], len(hosts))
    slot = [each for each in slots if each.hostname == address][hosts[:task].count(address)]
    with _rendezvous(address, slots) if task == 0 else nullcontext("") as own_port:
        port = gather(own_port)[0]
        horovod = create_slot_env_vars(slot) | create_run_env_vars(hosts[0], [interface], port)
        status = _run(
            plan,
            {"HOROVOD_GLOO_TIMEOUT_SECONDS": str(_SECONDS_TO_MEET), **os.environ} | horovod | environment,
        )
        if status not in (0, FAILED, PEER_FAILED):
            ending = f"signal {-status}" if status < 0 else f"status {status}"
            hint = ", which often means too little memory" * (status == -signal.SIGKILL)
            plan.record_failure(slot.rank, f"It ended with {ending}{hint}. The executor's log may say more.")
        if status == PEER_FAILED:
            time.sleep(2)  # Spark stops every task when one fails, and the culprit has yet to say why
        if status:
            raise InternalError(f"Rank {slot.rank} ended with status {status}.")
        gather("")  # the others need the server until they have shut down


def _run(plan: Plan, environment: dict[str, str]) -> int:
    command = [sys.executable, "-m", "noterep.nn.rank"]
    environment = environment | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=environment) as process:
        pipe: Any = process.stdin
        with suppress(BrokenPipeError):
            pickle.dump(plan, pipe)
            pipe.flush()
        return process.wait()


@contextmanager
def _rendezvous(address: str, slots: Any) -> Iterator[str]:
    """Runs the server at which the ranks meet, on this address only, and gives its port.

    Horovod's own launchers would have it listen on every interface.
    """
    from horovod.runner.http.http_server import RendezvousHandler, RendezvousHTTPServer

    with RendezvousHTTPServer((address, 0), RendezvousHandler, False) as server:
        server.init(slots)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield str(server.server_port)
        finally:
            server.shutdown()


def _address_and_interface(host: str) -> tuple[str, str]:
    address = socket.gethostbyname(host)
    address = "127.0.0.1" if ipaddress.ip_address(address).is_loopback else address
    for interface, addresses in psutil.net_if_addrs().items():
        if any(each.address == address for each in addresses):
            return address, interface
    raise InputError(
        "Spark knows it by an address that is none of its own IPv4 ones. Set SPARK_LOCAL_IP there."
    )
