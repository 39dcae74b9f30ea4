"""The `tracking` section: where MLflow records fits and evaluations."""

from pydantic import Field

from noterep.config.base import Section


class Tracking(Section):
    # Left out: MLFLOW_TRACKING_URI if it is set, else SQLite inside a local warehouse.
    uri: str | None = None
    experiment: str = Field("noterep", min_length=1)
    enabled: bool = True
