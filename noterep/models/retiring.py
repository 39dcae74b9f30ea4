"""Retires a model or a cohort, and keeps what a model needs from being retired."""

from noterep.core.errors import InputError
from noterep.features.versions import features_table
from noterep.models.settings import ModelSettings
from noterep.models.trained import info_of, model_folder
from noterep.warehouse.discard import discard_folder
from noterep.warehouse.state import State


def retire_model(config: ModelSettings, state: State, name: str, number: int | None) -> list[str]:
    if number is not None:
        raise InputError(f"The model {name} keeps only its newest version. Leave the number out.")
    del state.models[name]
    discard_folder(state, model_folder(name))
    again = f"The config still names {name}, so `train` would fit it again. Take it out of `models`."
    return [
        f"Dropped the model {name}: its weights and every night's scores.",
        *[again] * (name in config.models),
    ]


def retire_cohort(config: ModelSettings, state: State, name: str, number: int | None) -> list[str]:
    if number is not None:
        raise InputError(f"The cohort {name} has no versions. Leave the number out.")
    _refuse(f"the cohort {name}", [model for model in state.models if info_of(state, model).cohort == name])
    discard_folder(state, state.cohorts.pop(name).table)
    for feature_set, stored in state.feature_sets.items():
        for version in stored.versions:
            discard_folder(state, features_table(feature_set, version, name))
    again = f"The config still has {name}, so `run` would build it again."
    return [
        f"Dropped the cohort {name}: its rows and their vectors.",
        *[again] * (name in config.all_cohorts),
    ]


def refuse_if_a_model_reads(state: State, feature_set: str, number: int | None) -> None:
    read = {model: info_of(state, model).features.get(feature_set) for model in state.models}
    models = [model for model, version in read.items() if version and number in (None, version)]
    _refuse(f"{feature_set}{f' v{number}' if number else ''}", models)


def _refuse(needed: str, models: list[str]) -> None:
    if models:
        raise InputError(f"The model {models[0]} needs {needed}. Train it on another, or drop it first.")
