"""The command line. It imports a command only to run it, so that help and config errors come at once."""

import argparse
import gc
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from noterep.core.errors import InputError, without_data
from noterep.core.helper import helper_importing, stop_helper
from noterep.core.paths import local_path
from noterep.core.permissions import close_if_empty, current_umask, export_umask, using_umask

_EXPORT_FORMATS = ("parquet", "numpy", "meds", "word2vec", "scores")
_TRACKED = ("run", "fit", "refresh", "evaluate", "train")  # in MLflow
_WITHOUT_ENGINE = ("status", "diff", "export", "erase", "drop", "adr export", "adr report", "adr review")


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    try:
        with without_data():
            _run(" ".join(filter(None, [options.pop("command"), options.pop("step", None)])), options)
    except InputError as error:
        print(f"noterep: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("noterep: interrupted. Run the command again to finish it.", file=sys.stderr)
        return 130
    return 0


def console() -> None:
    """Runs a command in a process of its own, which it may therefore tune."""
    # At its usual pace the collector takes a fifth of a small job, on the libraries' objects, which all stay.
    gc.set_threshold(50_000)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # read when mlflow is imported
    # Or else its idle threads spin while the other libraries are imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    is_tracked = sys.argv[1:2] and sys.argv[1] in _TRACKED
    with helper_importing("mlflow.store.tracking.sqlalchemy_store") if is_tracked else nullcontext():
        status = main()
    gc.freeze()  # or else it would look at them all once more on the way out
    sys.exit(status)


def _run(name: str, options: dict[str, Any]) -> None:
    if "config" not in options:
        if "out" in options:
            options["out"] = _local_folder(options["out"])
        _command(name)(**options)
        return
    from noterep.config import load_config

    config = load_config(options.pop("config"), options.pop("set"))
    if not config.tracking.enabled:
        stop_helper()
    from noterep.core.locations import is_within, output_folder
    from noterep.engine.choice import is_submitted
    from noterep.job import start_job

    has_patients = options.pop("out_has_patients", False)
    if has_patients and is_within(options["out"], config.warehouse):
        raise InputError(
            "--out is inside the warehouse, where erasure would miss its files. Choose another folder."
        )
    out_umask = None
    with ExitStack() as stack:
        if "out" in options:  # which may be a URI
            if has_patients:
                close_if_empty(options["out"])
            out_umask = export_umask(options["out"]) if has_patients else current_umask()
            options["out"] = stack.enter_context(output_folder(options["out"]))
        with start_job(config, name) as job:
            # YARN ends an application that has not started Spark within 100 seconds.
            if job.engines.is_given_spark and (name not in _WITHOUT_ENGINE or is_submitted()):
                job.engines.engine()
            with nullcontext() if out_umask is None else using_umask(out_umask):
                _command(name)(job, **options)


def _local_folder(location: str) -> Path:
    if (path := local_path(location)) is None:
        raise InputError("OUT must be a folder on this machine.")
    return Path(path)


def _command(name: str) -> Callable[..., None]:
    return getattr(import_module(f"noterep.commands.{name.split()[0]}"), name.split()[-1])


def submit(command: str) -> None:
    """Runs a command for its script in `jobs/`, with that script's arguments."""
    sys.exit(main([command, *sys.argv[1:]]))


def _parser() -> argparse.ArgumentParser:
    """Declares the commands. NAME is the function NAME of `noterep.commands.NAME`, and has that function's options."""
    parser = argparse.ArgumentParser(prog="noterep", description="Clinical notes in, patient vectors out.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, *, config: bool = True, to: Any = commands) -> argparse.ArgumentParser:
        command = to.add_parser(name, help=summary, description=summary)
        if config:
            command.add_argument("config", metavar="CONFIG", help="a YAML file")
            command.add_argument(
                "--set", action="append", default=[], metavar="KEY=VALUE", help="replace a key of the config"
            )
        return command

    def add_out(command: argparse.ArgumentParser, *, has_patients: bool) -> None:
        command.add_argument("--out", required=True, metavar="DIR")
        command.set_defaults(out_has_patients=has_patients)

    for command in (
        add("run", "ingest, annotate, fit what is new or changed, and featurize the cohort"),
        add("ingest", "store what is new in the sources"),
    ):
        command.add_argument(
            "--backfill",
            action="store_true",
            help="take the newest delivery as history, even if it is stored",
        )
    add("annotate", "find the concepts in notes that have not been annotated")
    add("fit", "make a new version of each feature set")
    add("featurize", "compute a vector for each cohort row")
    add_out(add("evaluate", "measure how well the feature sets predict"), has_patients=False)
    add("train", "fit each model, which refresh then scores")
    command = add("refresh", "take in what changed, and update each patient's current vector and scores")
    command.add_argument("--as-of", metavar="TIME", help="now by default; a date means its start")
    adr = add("adr", "adverse drug reactions, on the Naranjo scale", config=False)
    steps = adr.add_subparsers(dest="step", required=True, metavar="STEP")
    add("train", "learn from reviewers' decisions and answers", to=steps)
    command = add("score", "bring the cases and the worklist up to date", to=steps)
    command.add_argument("--as-of", metavar="TIME", help="make the cases of what was available by then")
    add_out(add("evaluate", "measure the models on the test patients", to=steps), has_patients=False)
    command = add("report", "write the committee's report, which holds no patient's data", to=steps)
    add_out(command, has_patients=False)
    command.add_argument("--from", dest="first", metavar="WHEN", help="a year, month or day, such as 2024-01")
    command.add_argument("--to", dest="last", metavar="WHEN", help="the last one, which is included")
    command.add_argument(
        "--hide-below", type=int, default=5, metavar="N", help="hide counts of fewer patients; 5 by default"
    )
    command = add("export", "write the open cases as a workbook, and a listing of confirmed ones", to=steps)
    add_out(command, has_patients=True)
    command = add("review", "serve the page on which cases are reviewed, on this machine alone", to=steps)
    command.add_argument("--port", type=int, default=0, metavar="N", help="any free one by default")
    add("check", "show what a sample of each source would give, and write nothing")
    command = add("diff", "show what the config's lexicon and cues would change in the stored notes")
    command.add_argument(
        "--notes", type=int, metavar="N", help="about how many to compare; 10,000 by default"
    )
    command = add("export", "write the features, labels, concept vectors and scores for other tools")
    add_out(command, has_patients=True)
    command.add_argument(
        "--format",
        dest="formats",
        nargs="+",
        choices=(*_EXPORT_FORMATS, "tables"),
        default=_EXPORT_FORMATS,
        help="by default all but tables, which holds note text",
    )
    command.add_argument(
        "--feature-set",
        dest="feature_sets",
        nargs="+",
        default=(),
        metavar="NAME",
        help="the config's by default",
    )
    add("status", "show the tables, versions and last runs")
    command = add("promote", "put a version of a feature set to use")
    command.add_argument("name", metavar="NAME")
    command.add_argument("version", type=int, metavar="VERSION")
    command = add("reload", "read the sources again under today's settings, in place of what they stored")
    command.add_argument(
        "sources", nargs="*", metavar="SOURCE", help="notes, mentions or events; all by default"
    )
    command.add_argument(
        "--force", action="store_true", help="even if records whose files are gone would be lost"
    )
    command = add("undo", "take back what was delivered from a run on")
    command.add_argument("run", type=int, metavar="RUN", help="its number, as `status` shows it")
    command = add("drop", "retire a feature set, version, cohort or model, and all that only it needs")
    command.add_argument("name", metavar="NAME")
    command.add_argument("version", type=int, nargs="?", metavar="VERSION")
    command = add("erase", "remove patients from the warehouse for good")
    command.add_argument("--patients", required=True, metavar="FILE", help="one id a line")
    command = add("synth", "write a synthetic hospital and its config", config=False)
    command.add_argument("out", metavar="OUT")
    command.add_argument("--patients", type=int, required=True, metavar="N")
    command.add_argument("--annotated", action="store_true", help="write mentions in place of prose")
    command.add_argument("--seed", type=int, default=0)
    add("demo", "tour the product on a small synthetic hospital, in ./noterep-demo", config=False)
    return parser
