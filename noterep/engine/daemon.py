"""What the local session forks its Python workers from. It saves each worker seconds, and each task a tenth of one."""

import gc
import sys


def main() -> None:
    # Spark's zipped copy of pyspark has no bytecode, and every task would read its index again.
    for archive in [entry for entry in sys.path if entry.endswith((".zip", ".jar"))]:
        sys.path.remove(archive)
        sys.path_importer_cache.pop(archive, None)

    import pyarrow as pa
    import pyarrow.dataset
    import pyarrow.parquet
    import scipy.sparse  # noqa: F401
    from pyspark.daemon import manager

    from noterep.core.hashing import hash_strings
    from noterep.engine import local, spark  # noqa: F401

    hash_strings(pa.array([""]))  # numba sets itself up on the first call
    gc.freeze()  # Spark collects garbage after every task
    manager()


if __name__ == "__main__":
    main()
