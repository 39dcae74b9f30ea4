"""Stores an older warehouse in today's format, which every job does before it writes anything else."""

from noterep.warehouse.state import FORMAT_VERSION
from noterep.warehouse.writer import Writer


def migrate(warehouse: Writer) -> None:
    warehouse.state.format_version = FORMAT_VERSION
