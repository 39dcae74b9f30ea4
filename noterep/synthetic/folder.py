"""An output folder in which only the files that an earlier extract wrote are ever replaced."""

import hashlib
import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from noterep.core.errors import InputError
from noterep.evaluation.provenance import SYNTH_MANIFEST


class ExtractFolder:
    """Keeps the checksum of each file that it writes, so that a file edited since counts as the user's."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._manifest = root / SYNTH_MANIFEST
        self._private = self._manifest.parent
        self._lock = threading.Lock()

    def clear(self, needed: Collection[str], unneeded: Collection[str]) -> None:
        """Removes an earlier extract from these paths, unless a needed one holds anything else."""
        recorded = set(self._manifest.read_bytes().splitlines()) if self._manifest.exists() else set()
        own, foreign = [], []
        for name in (*needed, *unneeded):
            for path in _contents(self._root / name):
                if path.is_file() and not path.is_symlink() and self._record(path, path) in recorded:
                    own.append(path)
                elif name in needed:
                    foreign.append(path.relative_to(self._root))
        if foreign:
            others = f" (and {len(foreign) - 1} more)" if len(foreign) > 1 else ""
            raise InputError(
                f"{self._root} holds {foreign[0]}{others}, which `noterep synth` did not write or which was "
                "edited since. Move it away, or choose another folder."
            )

        for path in own:
            path.unlink()
        for folder in {path.parent for path in own} - {self._root}:
            if not any(folder.iterdir()):
                folder.rmdir()
        self._private.mkdir(parents=True, exist_ok=True)
        for draft in self._private.glob("*.draft"):
            draft.unlink()
        self._manifest.write_bytes(b"")

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Gives a path to write to. The file is recorded before it takes its name, in case of a kill."""
        target = self._root / name
        draft = self._private / f"{name.replace('/', '-')}.draft"
        yield draft
        record = self._record(draft, target)
        with self._lock, self._manifest.open("ab") as manifest:
            manifest.write(record + b"\n")
        target.parent.mkdir(exist_ok=True)
        draft.replace(target)

    def _record(self, content: Path, target: Path) -> bytes:
        """Gives a file's line in the manifest: the checksum of `content`, and the path of `target`."""
        with content.open("rb") as stream:
            checksum = hashlib.file_digest(stream, "sha256").hexdigest()
        return os.fsencode(f"{checksum}  {target.relative_to(self._root).as_posix()}")


def _contents(path: Path) -> list[Path]:
    """Lists what is in the way at a path: for a folder of parts its visible entries, otherwise the path itself."""
    if path.is_dir() and not path.is_symlink() and not path.suffix:
        return sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    return [path] if os.path.lexists(path) else []
