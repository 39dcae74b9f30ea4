"""A second process that imports slow libraries while the command works, and then runs the calls that need them.

MLflow takes as long to import as a small job takes to run. Only the command line starts a helper: a notebook keeps
its imports from one job to the next, and may hold credentials that another process would lack.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from noterep.core.errors import portable
from noterep.core.permissions import current_umask

_running: list[Any] = []  # the helper's process, while there is one


@contextmanager
def helper_importing(*modules: str) -> Iterator[None]:
    """Runs a helper for the time of a block."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "OPENBLAS_NUM_THREADS": "1",
    }
    command, pipe = [sys.executable, "-P", "-m", __name__, *modules], subprocess.PIPE
    # In a session of its own, so that an interrupt reaches only the command, which then ends it.
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True
    ) as process:
        _running.append(process)
        try:
            yield
        finally:
            stop_helper()


def stop_helper() -> None:
    """Ends the helper, if there is one. Later calls run in this process."""
    if _running:
        _running.pop().kill()


def call(function: Callable[..., None], *arguments: Any, **options: Any) -> None:
    """Runs a module's function in the helper if there is one, and else here. Either way, a failure is raised here."""
    if not _running:
        function(*arguments, **options)
        return
    (process,) = _running
    pickle.dump((function, arguments, options, current_umask()), process.stdin)
    process.stdin.flush()
    if error := pickle.load(process.stdout):
        raise error


def _serve(modules: list[str]) -> None:
    gc.disable()  # importing makes objects that all stay
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints is taken for an answer
    for module in modules:
        with suppress(ImportError):  # a call that needs it will say so
            import_module(module)
    with suppress(EOFError):  # the command was killed
        while True:
            function, arguments, options, umask = pickle.load(sys.stdin.buffer)
            os.umask(umask)
            try:
                answer = function(*arguments, **options)
            except Exception as error:
                answer = portable(error)
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    _serve(sys.argv[1:])
