"""`status`: what the warehouse has published. It takes no lock and needs no engine."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from rich.console import Console
from rich.table import Table

from noterep.adr.learning.models import duties, model_of
from noterep.config import Config
from noterep.features.kinds import read_spec
from noterep.features.latest import refreshed_as_of
from noterep.ingest.records import GIVEN
from noterep.ingest.source_settings import about_older_readers
from noterep.job import Job
from noterep.models.scores import last_night
from noterep.models.trained import info_of
from noterep.text.saved import ENGINE_VERSION
from noterep.text.stored import engine_of
from noterep.warehouse.reader import Warehouse, open_published
from noterep.warehouse.state import FeatureSetState, State, Version

_LAST_RUNS = 10


def status(job: Job[Config]) -> None:
    warehouse = open_published(job.config.warehouse)
    state = warehouse.state
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200

    def spell(time: datetime) -> str:
        return f"{time.astimezone(ZoneInfo(state.timezone)):%Y-%m-%d %H:%M}"

    console.print(
        f"{warehouse.location}: format {state.format_version}, run {state.run}, times in {state.timezone}"
    )
    if state.erasure:
        console.print(
            "An erasure was cut short. Its patients are hidden, and the next job removes their data."
        )
    for remark in about_older_readers(job.config, state):
        console.print(remark)
    console.print(_table(["table", "rows", "files", "MB"], _tables(warehouse)))
    versions = [
        (
            name,
            f"{number}{' (promoted)' if number == stored.promoted else ''}",
            f"{spell(version.created)}, run {version.run}",
            _settings(stored, number),
            version.annotator,
            version.code,
            spell(as_of) if (as_of := refreshed_as_of(state, name, number)) else "",
        )
        for name, stored in state.feature_sets.items()
        for number, version in stored.versions.items()
    ]
    console.print(
        _table(
            ["feature set", "version", "fitted", "settings", "annotator", "code", "refreshed as of"], versions
        )
    )
    for remark in _about_older_engines(warehouse):
        console.print(remark)
    if state.cohorts:
        console.print(_table(["cohort", "rows", "tasks", "split"], _cohorts(warehouse, spell)))
    if state.models:
        console.print(
            _table(
                ["model", "trained", "outcome", "cohort", "features", "AUROC", "scored as of"],
                _models(state, spell),
            )
        )
    if model := model_of(state):
        fitted = (
            model.encoder,
            f"{spell(model.created)}, run {model.run}",
            duties(model.questions),
            duties(model.won),
            model.best_causality or "none",
        )
        console.print(_table(["ADR encoder", "fitted", "learned", "takes over", "causality model"], [fitted]))
    runs = [
        (
            str(run["run"]),
            run["command"],
            spell(run["finished"]),
            f"{(run['finished'] - run['started']).total_seconds():.0f}",
            _counts(run["counts"]),
        )
        for run in warehouse.runs().to_pylist()[-_LAST_RUNS:]
    ]
    console.print(_table(["run", "command", "finished", "seconds", "counts"], runs))


def _about_older_engines(warehouse: Warehouse) -> Iterable[str]:
    for name, stored in warehouse.state.feature_sets.items():
        for number, version in stored.versions.items():
            if (
                version.annotator != GIVEN
                and (engine := engine_of(warehouse, version.annotator)) < ENGINE_VERSION
            ):
                yield (
                    f"{name} v{number} was fitted under annotation engine {engine}. "
                    f"New notes are read by engine {ENGINE_VERSION}, with the version's own lexicon and cues."
                )


def _settings(stored: FeatureSetState, number: int) -> str:
    """Spells out the first version's settings, and for a later one how it differs from the one before it."""
    own, earlier = _described(stored.versions[number]), [each for each in stored.versions if each < number]
    if not earlier:
        spec = stored.versions[number].spec
        return ", ".join(f"{key}: {value}" for key, value in spec.items() if value is not None)
    before = _described(stored.versions[max(earlier)])
    changes = [
        f"{key}: {before.get(key, 'none')} -> {own.get(key, 'none')}"
        for key in before | own
        if before.get(key) != own.get(key)
    ]
    return f"as v{max(earlier)}, but " + (", ".join(changes) or "fitted later")


def _described(version: Version) -> dict[str, Any]:
    settings = dict(version.settings)
    settings |= {f"vocabulary.{key}": value for key, value in settings.pop("vocabulary").items()}
    fitted_on = "the population" if version.on_population else "one cohort"
    return (
        read_spec(version.spec).model_dump(
            mode="json"
        )  # with the defaults of settings that are newer than it
        | settings
        | {"lookback": version.lookback, "annotator": version.annotator, "fitted on": fitted_on}
    )


def _cohorts(warehouse: Warehouse, spell: Callable[[datetime], str]) -> Iterable[Sequence[str]]:
    for name, cohort in warehouse.state.cohorts.items():
        tasks = [*(cohort.settings or {}).get("tasks", ()), *cohort.labels]
        split = f"at {spell(cohort.test_after)}" if cohort.test_after else "by patient"
        yield name, f"{warehouse.count_rows(cohort.table):,}", ", ".join(tasks), split


def _models(state: State, spell: Callable[[datetime], str]) -> Iterable[Sequence[str]]:
    for name in state.models:
        info, night = info_of(state, name), last_night(state, name)
        yield (
            f"{name} v{info.version}",
            f"{spell(info.created)}, run {info.run}",
            info.outcome,
            info.cohort,
            ", ".join(f"{feature_set} v{number}" for feature_set, number in info.features.items()),
            f"{info.measures.ranking['auroc']:.3f}" if info.measures else "",
            spell(night.as_of) if night else "",
        )


def _tables(warehouse: Warehouse) -> Iterable[Sequence[str]]:
    for table in sorted(warehouse.state.tables):
        files = warehouse.data_files(table)
        yield (
            table,
            f"{warehouse.count_rows(table):,}",
            f"{len(files):,}",
            f"{sum(files.values()) / 1e6:,.1f}",
        )


def _counts(recorded: str) -> str:
    return "\n".join(
        f"{subject}: "
        + ", ".join(
            f"{count:,} {name.replace('_', ' ')}"
            for name, count in counts.items()
            if isinstance(count, int) and count
        )
        for subject, counts in json.loads(recorded).items()
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None, padding=(0, 2, 0, 0), title=" ")
    for name in header:
        table.add_column(
            name, overflow="fold", justify="right" if name in ("rows", "files", "MB", "seconds") else "left"
        )
    for row in rows:
        table.add_row(*row)
    return table
