"""Delta tables that are sources."""

from deltalake import DeltaTable

from noterep.locations import without_hadoop_scheme


def describe_foreign(location: str) -> tuple[list[str], str]:
    """The table's columns, and a name for its current contents."""
    table = DeltaTable(without_hadoop_scheme(location))
    return [field.name for field in table.schema().fields], f"{table.metadata().id}@{table.version()}"
