"""`FeatureSet.matrix`: vectors with their labels, ready for scikit-learn."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.api.pandas import to_pandas
from noterep.core.arrays import mask
from noterep.core.errors import InputError
from noterep.evaluation.standardized import Matrix
from noterep.evaluation.study import make_study, require_tasks
from noterep.features.vectors import stack_vectors
from noterep.timeline.rows import SPLITS
from noterep.timeline.stored import CohortRows
from noterep.warehouse.reader import Warehouse


class Labelled(NamedTuple):
    X: Matrix
    y: np.ndarray
    rows: pd.DataFrame  # as `features` gives them, less the vectors


def labelled_matrix(
    warehouse: Warehouse, cohort: CohortRows, features: pa.Table, task: str, split: str | None
) -> Labelled:
    if split not in (None, *SPLITS):
        raise InputError(f"A split is one of {', '.join(SPLITS)}.")
    require_tasks([cohort], [task], "matrix")
    if task not in cohort.labels and not warehouse.state.cohorts[cohort.name].settings:
        raise InputError("The warehouse does not have the cohort's horizon yet. Run `noterep featurize`.")
    study = make_study(warehouse, cohort, [task], cohort.settings.lookback)
    if study.skipped:
        raise InputError(f"{study.skipped[0]}.")
    labels, is_held_out = study.labels[task], mask(pc.not_equal(features["split"], "train"))
    kept = (
        ~labels.is_unknown
        & mask(features["vector"].is_valid())
        & ~(is_held_out & mask(features["fitted_on"]))
    )
    if split:
        kept &= mask(pc.equal(features["split"], split))
    features = features.filter(kept)
    rows = to_pandas(features.drop_columns("vector"), warehouse.state.timezone)
    return Labelled(stack_vectors(features["vector"]), labels.outcome[kept], rows)
