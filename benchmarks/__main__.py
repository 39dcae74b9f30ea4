"""Runs `run(options)` of each named module of this folder, and prints what it compared."""

import argparse
import multiprocessing
import os
import tempfile
from pathlib import Path

from benchmarks.harness import Options
from benchmarks.report import HEADER, report


def main() -> None:
    modules = sorted(
        file.stem for file in Path(__file__).parent.glob("[a-z]*.py") if "\ndef run(" in file.read_text()
    )
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"of {', '.join(modules)}; all but paper by default"
    )
    parser.add_argument("--size", choices=["small", "large"], help="both by default")
    parser.add_argument(
        "--peer", action="append", default=[], metavar="NAME=PATH", help="where a peer is installed"
    )
    parser.add_argument("--scratch", type=Path, default=Path(tempfile.gettempdir()) / "noterep-benchmarks")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(modules):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}")
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    options = Options(
        scratch=arguments.scratch.absolute(),
        sizes=[arguments.size] if arguments.size else ["small", "large"],
        data=Path(data) if (data := os.environ.get("NOTEREP_DATA")) else None,
        peers={name: Path(path).absolute() for name, path in (peer.split("=", 1) for peer in arguments.peer)},
    )
    print(HEADER, flush=True)
    for name in arguments.names or [name for name in modules if name != "paper"]:
        # A process each, so that one's JVM does not count in the next one's memory.
        process = multiprocessing.get_context("spawn").Process(target=report, args=(name, options))
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"The benchmark {name} failed.")


main()
