"""Retires the ADR models. What reviewers have answered stays."""

from noterep.adr.tables import BLENDS, CAUSALITY, TRAINING_PATIENTS, encoder_table
from noterep.core.errors import InputError
from noterep.warehouse.discard import discard_folder
from noterep.warehouse.state import State


def retire_adr_models(state: State, number: int | None) -> list[str]:
    """Discards the models and the list of whom they were trained on, and says so."""
    if number is not None:
        raise InputError("The ADR models have no versions. Leave the number out.")
    if not state.adr:
        return ["There are no ADR models to drop."]
    for table in (*map(encoder_table, state.adr["encoder_tables"]), BLENDS, CAUSALITY, TRAINING_PATIENTS):
        discard_folder(state, table)
    state.adr = None
    return [
        "Dropped the ADR models. The reviewers' answers and decisions stay.",
        "The worklist keeps what the models answered until the next `adr score` or `refresh`.",
    ]
