"""`FeatureSet.similar`: the patients whose current vectors are nearest to one's."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from noterep.core.errors import InputError
from noterep.features.latest import current_vectors, measure_current
from noterep.features.vectors import zero_filled
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import of_patients


def similar_patients(warehouse: Warehouse, table: str, patient: str, k: int) -> pd.DataFrame:
    own = current_vectors(table).read(warehouse, ["vector"], of_patients(pa.array([patient], pa.string())))[
        "vector"
    ]
    if own.null_count == len(own):
        raise InputError("That patient has no current vector: no note of theirs lies in the lookback.")
    vector = csr_array(zero_filled(own)).toarray()[0].astype(np.float64)
    vector /= np.linalg.norm(vector) or 1

    def cosines(vectors: pa.ChunkedArray) -> np.ndarray:
        matrix = zero_filled(vectors, len(vector))
        return matrix @ vector / np.maximum(np.sqrt((matrix * matrix).sum(axis=1)), np.finfo(np.float32).tiny)

    found = measure_current(warehouse, table, cosines).filter(pc.field("patient_id") != patient)
    nearest = found.sort_by([("value", "descending"), ("patient_id", "ascending")])[: max(k, 0)]
    return nearest.rename_columns(["patient_id", "similarity"]).to_pandas()
