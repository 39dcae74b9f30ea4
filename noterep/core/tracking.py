"""Records fits and evaluations in MLflow, which takes seconds to import and so is imported on first use."""

import logging
import math
import os
import re
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from noterep.core import helper
from noterep.core.errors import InputError, storage_failure
from noterep.core.locations import local_path
from noterep.core.scratch import scratch_folder
from noterep.core.settings import Tracking

if TYPE_CHECKING:
    from mlflow import MlflowClient

HIDDEN = "***"


def check_tracking(tracking: Tracking, warehouse: str) -> None:
    """Fails before any work is done if runs could not be recorded. Writes nothing."""
    if not tracking.enabled:
        return
    uri = _given_uri(tracking)
    if uri is None:
        _own_folder(warehouse)
    elif uri.startswith("file:") or not ("://" in uri or uri == "databricks"):
        raise InputError(
            "tracking.uri (or MLFLOW_TRACKING_URI) must name a server or a database, "
            "such as http://mlflow:5000 or sqlite:////data/mlflow.db."
        )
    elif uri.startswith(("http:", "https:")):
        helper.call(_ask_server, uri, tracking.experiment)


def _ask_server(uri: str, experiment: str) -> None:
    with _client(uri) as client:
        client.get_experiment_by_name(experiment)


def log_run(
    tracking: Tracking,
    warehouse: str,
    name: str,
    *,
    config: dict,
    tables: dict[str, int],
    metrics: dict[str, float],
    curves: dict[str, list[float]] | None = None,
    artifacts: Sequence[Path] = (),
) -> None:
    """Records one finished run. `tables` gives the Delta version of each table that it read."""
    if not tracking.enabled:
        return
    uri, artifact_root = _given_uri(tracking), None
    if uri is None:
        uri, artifact_root = _open_local_store(_own_folder(warehouse), tracking.experiment)
    config = redact(config)
    points = [(key, value, 0) for key, value in metrics.items()]
    points += [
        (key, value, step) for key, curve in (curves or {}).items() for step, value in enumerate(curve)
    ]
    params = dict(_flatten(config)) | {f"tables.{table}": str(number) for table, number in tables.items()}

    with _client(uri) as client:
        from mlflow.entities import Metric, Param
        from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH

        experiment = client.get_experiment_by_name(tracking.experiment)
        experiment_id = (
            experiment.experiment_id
            if experiment
            else client.create_experiment(tracking.experiment, artifact_root)
        )
        tags = {"noterep.version": version("noterep")}
        run_id = client.create_run(experiment_id, run_name=name, tags=tags).info.run_id
        now = int(time.time() * 1000)
        client.log_batch(
            run_id,
            metrics=[Metric(_key(key), float(x), now, step) for key, x, step in points if math.isfinite(x)],
            params=[Param(_key(key), value[:MAX_PARAM_VAL_LENGTH]) for key, value in params.items()],
        )
        client.log_dict(run_id, config, "config.json")
        for path in artifacts:
            client.log_artifact(run_id, str(path))
        client.set_terminated(run_id)


def save_classifier(folder: Path, classifier: Any) -> None:
    """Writes a scikit-learn model as MLflow's folder for one, from which `mlflow.sklearn.load_model` reads it."""
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    import mlflow.sklearn

    logging.getLogger("mlflow.utils.environment").setLevel(logging.ERROR)  # it warns where there is no pip
    needs = [f"{name}=={version(name)}" for name in ("scikit-learn", "skops")]
    mlflow.sklearn.save_model(classifier, str(folder), serialization_format="skops", pip_requirements=needs)


def redact(value: Any) -> Any:
    """Copies a config without the values of Spark settings, or the user and query parts of URIs."""
    if isinstance(value, dict):
        return {
            key: HIDDEN if str(key).startswith(("spark.", "fs.")) else redact(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(item) for item in value]
    if isinstance(value, str) and "://" in value:
        return re.sub(r"[?;].*", f"?{HIDDEN}", re.sub(r"://.*@", f"://{HIDDEN}@", value))
    return value


def _given_uri(tracking: Tracking) -> str | None:
    return tracking.uri or os.environ.get("MLFLOW_TRACKING_URI") or None


def _own_folder(warehouse: str) -> Path:
    if (folder := local_path(warehouse)) is None:
        raise InputError(
            "A remote warehouse cannot hold MLflow's SQLite store: "
            "set tracking.uri to an MLflow server, or tracking.enabled to false."
        )
    return Path(folder).absolute() / "mlflow"


@contextmanager
def _client(uri: str) -> Iterator["MlflowClient"]:
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # read when mlflow is imported
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # the URL may hold a password
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # or it waits minutes on a dead server
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    logging.getLogger("mlflow.store.db.utils").setLevel(logging.WARNING)
    try:
        yield MlflowClient(uri)
    except MlflowException as error:
        # MLflow's own message repeats the URI with its password.
        raise storage_failure(error) or InputError(
            f"MLflow at {redact(uri)} cannot be reached or refused the run ({error.error_code}): "
            "check tracking.uri, and that tracking.experiment was not deleted."
        ) from None


def _open_local_store(folder: Path, experiment: str) -> tuple[str, str]:
    """Makes the warehouse's own store ready, and gives its tracking URI and artifact root."""
    database, artifact_root = folder / "mlflow.db", (folder / "artifacts").as_uri()
    if not database.exists():
        folder.mkdir(parents=True, exist_ok=True)
        _create_database(database)
    # MLflow keeps an absolute path, and the warehouse may have been moved or copied.
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute(
            "UPDATE experiments SET artifact_location = ? WHERE name = ?", (artifact_root, experiment)
        )
    return f"sqlite:///{database}", artifact_root


def _create_database(database: Path) -> None:
    """Copies an empty store. MLflow's migrations are slow and cannot resume, so they run aside, once a version."""
    template = user_cache_path("noterep") / f"mlflow-{version('mlflow')}.db"
    if template.exists():
        _copy_atomically(template, database)
        return
    with scratch_folder() as scratch:
        empty = scratch / "empty.db"
        with _client(f"sqlite:///{empty}"), closing(sqlite3.connect(empty)) as connection, connection:
            connection.execute("DELETE FROM experiments")  # the default one names the current folder
        _copy_atomically(empty, database)
        with suppress(OSError):  # a read-only home only costs the next warehouse those seconds
            template.parent.mkdir(parents=True, exist_ok=True)
            _copy_atomically(empty, template)


def _copy_atomically(source: Path, target: Path) -> None:
    partial = target.with_suffix(f".{os.getpid()}.partial")
    shutil.copyfile(source, partial)
    partial.replace(target)


def _flatten(config: dict, prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in config.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", str(value)


def _key(name: str) -> str:
    """Spells a name in the few characters that MLflow allows, since a cohort's columns may be named anything."""
    return re.sub(r"[^\w. -]", "_", name).lstrip(".")[:250]
