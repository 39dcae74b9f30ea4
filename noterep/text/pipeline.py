"""A site's saved Spark NLP pipeline, with the lexicon and rules that fill in what it lacks. Needs no Spark."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pyarrow as pa

from noterep.core.errors import InputError
from noterep.core.locations import filesystem
from noterep.ingest.files import list_files, reading
from noterep.text import saved
from noterep.text.annotator import Annotator
from noterep.text.settings import PipelineOutputs, SparkNlpPipeline

OUTPUT_PREFIX = "_noterep_"  # of the columns that carry the pipeline's annotations
_CLEANUPS_IN_PLACE = ("disabled", "inplace")


@dataclass(frozen=True)
class PipelineAnnotator:
    dictionary: Annotator
    outputs: PipelineOutputs
    files: dict[str, bytes]  # by path within the pipeline's folder
    location: str  # where they were read; no part of the fingerprint

    @classmethod
    def from_config(cls, setting: SparkNlpPipeline, dictionary: Annotator) -> Self:
        files = read_folder(setting.spark_nlp)
        _check_stages(files, setting.spark_nlp)
        outputs = PipelineOutputs.model_validate(
            setting.model_dump(exclude={"spark_nlp"}) | {"labels": setting.all_labels()}
        )
        return cls(dictionary, outputs, files, setting.spark_nlp)

    @cached_property
    def fingerprint(self) -> str:
        return saved.digest(self._arrays())

    def dumps(self) -> bytes:
        catalog = self.dictionary.lexicon.catalog.arrays()
        return saved.pack(self._arrays() | catalog | {"pipeline_location": pa.array([self.location])})

    @classmethod
    def from_arrays(cls, arrays: saved.Arrays) -> Self:
        files = zip(arrays["pipeline_names"].to_pylist(), arrays["pipeline_files"].to_pylist(), strict=True)
        outputs = PipelineOutputs.model_validate_json(arrays["pipeline_outputs"][0].as_py())
        return cls(
            Annotator.from_arrays(arrays), outputs, dict(files), arrays["pipeline_location"][0].as_py()
        )

    def _arrays(self) -> saved.Arrays:
        return self.dictionary.arrays() | {
            "pipeline_outputs": pa.array([json.dumps(self.outputs.model_dump(), sort_keys=True)]),
            "pipeline_names": pa.array(list(self.files), pa.string()),
            "pipeline_files": pa.array(list(self.files.values()), pa.large_binary()),
        }


def read_folder(location: str) -> dict[str, bytes]:
    files = {}
    for file in list_files(location):
        system, path = filesystem(file.path)
        with reading(file.path), system.open_input_stream(path, compression=None) as stream:
            files[file.name] = stream.read()
    return files


def write_folder(location: str, files: dict[str, bytes]) -> None:
    system, root = filesystem(location)
    for name, content in files.items():
        path = f"{root.rstrip('/')}/{name}"
        system.create_dir(path.rpartition("/")[0])
        with system.open_output_stream(path, compression=None) as stream:
            stream.write(content)


def _check_stages(files: dict[str, bytes], location: str) -> None:
    """Refuses files that are not a saved pipeline, or that have a stage which rewrites the text.

    Such a stage would leave every offset pointing at the wrong words.
    """
    try:
        described = [
            json.loads(content)
            for name, content in files.items()
            if name.startswith(("metadata/part-", "stages/"))
            and name.split("/")[-2:-1] == ["metadata"]
            and content
        ]
        stages = [(stage["class"].rpartition(".")[2], stage["paramMap"]) for stage in described]
    except (ValueError, KeyError, TypeError):
        stages = []
    if not {"PipelineModel", "DocumentAssembler"} <= {name for name, _ in stages}:
        raise InputError(
            f"{location}: not a saved PipelineModel with a DocumentAssembler. Fit it, then save it."
        )
    for name, settings in stages:
        if name == "DocumentNormalizer" or settings.get("cleanupMode", "disabled") not in _CLEANUPS_IN_PLACE:
            raise InputError(
                f"{location}: its {name} moves the text, so offsets would not point into the note. "
                "Use cleanupMode disabled or inplace, and no DocumentNormalizer."
            )
