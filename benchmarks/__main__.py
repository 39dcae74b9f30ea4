"""Runs `run(options)` of each named module of this folder, and prints what it compared."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Comparison, Measurement, Options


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
    print("| stage | input | noterep | peer | its time | ratio | remark |\n|---|---|---|---|---|---|---|")
    for name in arguments.names or [name for name in modules if name != "paper"]:
        for comparison in import_module(f"benchmarks.{name}").run(options):
            print(_as_row(comparison), flush=True)


def _as_row(row: Comparison) -> str:
    ratio = f"{row.theirs.seconds / row.ours.seconds:.1f}x" if row.theirs else ""
    cells = [row.stage, row.input, _as_text(row.ours), row.peer, _as_text(row.theirs), ratio, row.remark]
    return f"| {' | '.join(cells)} |"


def _as_text(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    seconds = f"{measurement.seconds:,.0f}" if measurement.seconds >= 100 else f"{measurement.seconds:.3g}"
    return f"{seconds} s" + (f", {measurement.peak_bytes / 1e9:.1f} GB" if measurement.peak_bytes else "")


main()
