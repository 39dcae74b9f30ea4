"""Prints one benchmark's comparisons as rows of a Markdown table."""

from importlib import import_module

from benchmarks.harness import Comparison, Measurement, Options

HEADER = "| stage | input | noterep | peer | its time | ratio | remark |\n|---|---|---|---|---|---|---|"


def report(name: str, options: Options) -> None:
    for comparison in import_module(f"benchmarks.{name}").run(options):
        print(_as_row(comparison), flush=True)


def _as_row(row: Comparison) -> str:
    ratio = f"{row.theirs.seconds / row.ours.seconds:.1f}x" if row.ours and row.theirs else ""
    cells = [row.stage, row.input, _as_text(row.ours), row.peer, _as_text(row.theirs), ratio, row.remark]
    return f"| {' | '.join(cells)} |"


def _as_text(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    seconds = f"{measurement.seconds:,.0f}" if measurement.seconds >= 100 else f"{measurement.seconds:.3g}"
    return f"{seconds} s" + (f", {measurement.peak_bytes / 1e9:.1f} GB" if measurement.peak_bytes else "")
