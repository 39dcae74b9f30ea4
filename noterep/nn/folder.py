"""The files through which the ranks and the driver talk, on any file system that they share."""

import json
import uuid
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from noterep.core.locations import filesystem
from noterep.nn.learner import Weights


@dataclass(frozen=True)
class Folder:
    location: str

    def __truediv__(self, name: str) -> "Folder":
        return Folder(f"{self.location}/{name}")

    def write(self, name: str, content: bytes) -> None:
        """Writes a file in such a way that a reader sees all of it or none."""
        system, root = filesystem(self.location)
        draft = target = f"{root}/{name}"
        if system.type_name != "s3":  # which has no folders, and shows a file only once it is whole
            system.create_dir(root)
            draft = f"{target}.{uuid.uuid4().hex}"
        with system.open_output_stream(draft) as stream:
            stream.write(content)
        if draft != target:
            system.move(draft, target)

    def read(self, name: str) -> bytes | None:
        system, root = filesystem(self.location)
        try:
            with system.open_input_file(f"{root}/{name}") as stream:
                return stream.read()
        except FileNotFoundError:
            return None

    def write_json(self, name: str, value: Any) -> None:
        self.write(name, json.dumps(value).encode())

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name) or "null")

    def write_arrays(self, name: str, arrays: Weights) -> None:
        from safetensors.numpy import save

        self.write(name, save({key: np.asarray(array, order="C") for key, array in arrays.items()}))

    def read_arrays(self, name: str) -> Weights:
        from safetensors.numpy import load

        return load(content) if (content := self.read(name)) else {}

    def remove(self) -> None:
        system, root = filesystem(self.location)
        # Asking first is no use: a store may list a folder that has just gone.
        with suppress(FileNotFoundError):
            system.delete_dir(root)
