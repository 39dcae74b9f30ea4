"""Finds files and Delta tables by walking the warehouse's folder, whether they are published or not."""

from pyarrow import fs

from noterep.core.locations import filesystem

LOG = "/_delta_log/"


def files_under(location: str) -> list[str]:
    """Lists every file under a folder, by its path from there."""
    system, root = filesystem(location)
    found = system.get_file_info(fs.FileSelector(root, recursive=True, allow_not_found=True))
    return [file.path.removeprefix(root).lstrip("/") for file in found if file.is_file]


def tables_among(files: list[str]) -> set[str]:
    return {name.split(LOG)[0] for name in files if LOG in name and name.endswith(".json")}
