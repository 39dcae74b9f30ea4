"""`drop`: retires something by its name, with all that only it needs.

It first publishes a state without it, which hides it from readers and jobs. Then it removes the files, and publishes
that it has. Whichever job comes next finishes a removal that was cut short.
"""

from collections.abc import Callable
from functools import partial

from noterep.adr.learning.retiring import retire_adr_models
from noterep.config import Config
from noterep.core.errors import InputError
from noterep.features.retiring import retire_feature_set
from noterep.job import Job
from noterep.models.retiring import refuse_if_a_model_reads, retire_cohort, retire_model
from noterep.warehouse.discard import finish_discard
from noterep.warehouse.reader import open_published

# Takes a version's number or None, changes the job's state, and gives the lines that say what goes.
Retire = Callable[[int | None], list[str]]


def drop(job: Job[Config], name: str, version: int | None) -> None:
    """Drops what has this name. Where several things have, `name` says which, as in `models.back`."""
    open_published(job.config.warehouse)
    warehouse, droppable = job.warehouse, _droppable(job)
    meant = [key for key in droppable if name in (key, key.partition(".")[2])]
    if len(meant) > 1:
        raise InputError(f"Several things are named {name}. Drop one of: {', '.join(meant)}.")
    if meant:
        said = droppable[meant[0]](version)
    elif name == "adr":
        said = retire_adr_models(warehouse.state, version)
    elif name in warehouse.state.dropped_versions:  # so that a drop can be run again
        said = _retire_feature_set(job, name, version)
    else:
        names = [*(key.partition(".")[2] for key in droppable), *["adr"] * bool(warehouse.state.adr)]
        raise InputError(
            f"There is nothing named {name} to drop. The warehouse has: {', '.join(names) or 'nothing'}."
        )
    warehouse.publish(f"drop {name}{f' {version}' if version else ''} (hidden)", {}, {})
    finish_discard(warehouse)
    print("\n".join(said))


def _droppable(job: Job[Config]) -> dict[str, Retire]:
    """Gives what retires each thing, by its key in a config."""
    config, state = job.config, job.warehouse.state
    return {
        **{f"feature_sets.{name}": partial(_retire_feature_set, job, name) for name in state.feature_sets},
        **{f"cohorts.{name}": partial(retire_cohort, config, state, name) for name in state.cohorts},
        **{f"models.{name}": partial(retire_model, config, state, name) for name in state.models},
    }


def _retire_feature_set(job: Job[Config], name: str, number: int | None) -> list[str]:
    refuse_if_a_model_reads(job.warehouse.state, name, number)
    return retire_feature_set(job.warehouse, name, number, job.config.feature_sets)
