"""Output that appears only once all of it is written."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from noterep.core.locations import writing
from noterep.core.scratch import swept_if_killed


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Gives a hidden folder inside `out`, and moves its files to their places in `out` unless the block raises."""
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as name, swept_if_killed(Path(name)):
            yield (folder := Path(name))
            places = {file: out / file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}
            for place in places.values():  # first, since this may fail
                place.parent.mkdir(parents=True, exist_ok=True)
            for file, place in places.items():
                file.replace(place)


def emptied(folder: Path) -> Path:
    """Removes what an earlier attempt left in a folder."""
    for path in list(folder.iterdir()):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return folder


def new_file(folder: Path, name: str) -> Path:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name
