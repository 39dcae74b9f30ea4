"""`drop`: retires something by its name, with all that only it needs.

It first publishes a state without it, which hides it from readers and jobs. Then it removes the files, and publishes
that it has. Whichever job comes next finishes a removal that was cut short.
"""

from collections.abc import Callable
from functools import partial

from noterep.adr.retiring import retire_adr_models
from noterep.config import Config
from noterep.core.errors import InputError
from noterep.features.retiring import retire_feature_set
from noterep.job import Job
from noterep.warehouse.discard import finish_discard
from noterep.warehouse.reader import open_published

# Takes a version's number or None, changes the job's state, and gives the lines that say what goes.
Retire = Callable[[int | None], list[str]]


def drop(job: Job[Config], name: str, version: int | None) -> None:
    open_published(job.config.warehouse)
    warehouse, droppable = job.warehouse, _droppable(job)
    if name not in droppable:
        names = [*warehouse.state.feature_sets, *["adr"] * bool(warehouse.state.adr)]
        raise InputError(
            f"There is nothing named {name} to drop. The warehouse has: {', '.join(names) or 'nothing'}."
        )
    said = droppable[name](version)
    warehouse.publish(f"drop {name}{f' {version}' if version else ''} (hidden)", {}, {})
    finish_discard(warehouse)
    print("\n".join(said))


def _droppable(job: Job[Config]) -> dict[str, Retire]:
    """Gives what retires each name. Of two things with one name, the later in this list is meant."""
    warehouse, state = job.warehouse, job.warehouse.state

    def feature_set(name: str) -> Retire:
        return lambda number: retire_feature_set(warehouse, name, number, job.config.feature_sets)

    return {
        **{name: feature_set(name) for name in state.dropped_versions},  # so that a drop can be run again
        "adr": partial(retire_adr_models, state),
        **{name: feature_set(name) for name in state.feature_sets},
    }
