"""From the config key `lexicon` to a compiled lexicon, through a cache."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
from platformdirs import user_cache_path

from noterep.core.errors import InputError
from noterep.core.hashing import fingerprint
from noterep.ingest.files import content_digest
from noterep.text import saved
from noterep.text.catalog import Description
from noterep.text.lexicon import Lexicon, check_terms, compile_lexicon, without
from noterep.text.lexicons import builtin_catalog, obo, omop, table, umls
from noterep.text.lexicons.ambiguous import with_senses
from noterep.text.lexicons.parsing import is_file, read_lines
from noterep.text.settings import LexiconSetting, LexiconSource

_READERS = {"table": table, "umls": umls, "omop": omop, "obo": obo, "builtin": builtin_catalog}
_SMALLEST_CACHED = 50_000  # nodes; a smaller lexicon compiles in a moment
_MOST_CACHED = 8


def load_lexicon(setting: LexiconSetting) -> Lexicon:
    sources = setting or (LexiconSource(format="builtin"),)
    cached = user_cache_path("noterep") / "lexicons" / f"{_cache_key(sources)}.arrow"
    with suppress(OSError, InputError):  # absent or damaged
        return Lexicon.from_arrays(saved.unpack(cached.read_bytes()))
    lexicon = compile_lexicon(*zip(*map(read_source, sources), strict=True))
    if any(source.format == "builtin" for source in sources):
        lexicon = with_senses(lexicon)
    if len(lexicon.trie.keys) >= _SMALLEST_CACHED:
        with suppress(OSError):  # a read-only home only costs time
            _store(cached, saved.pack(lexicon.arrays() | lexicon.catalog.arrays()))
    return lexicon


def read_source(source: LexiconSource) -> tuple[pa.Table, Description]:
    """Reads a source's terms, less those of its stop list, and what it says of their concepts."""
    name = source.path or "The built-in lexicon"
    terms, description = _READERS[source.format].read(source)
    terms = check_terms(terms, name)
    listed = read_lines(source.stop_file, source.encoding) if source.stop_file else ()
    terms = without(terms, [*source.stop, *filter(None, listed)])
    if len(terms) == 0:
        raise InputError(f"{name}: the stop list leaves no terms.")
    return terms, description


def _cache_key(sources: tuple[LexiconSource, ...]) -> str:
    """Hashes all that goes into a lexicon: the options, the files' bytes, and this package's own code and lists."""
    package = Path(__file__).parents[1]
    paths = [str(path) for pattern in ("*.py", "*.txt") for path in sorted(package.rglob(pattern))]
    for source in sources:
        paths += filter(None, [*_READERS[source.format].files(source), source.stop_file])
    if missing := [path for path in paths if not is_file(path)]:
        raise InputError(f"{missing[0]}: give one file, not a folder or a pattern. `lexicon` takes a list.")
    options = [source.model_dump(mode="json", exclude={"path", "stop_file"}) for source in sources]
    return fingerprint(options, [content_digest(path) for path in paths])


def _store(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(data)
    Path(file.name).replace(path)  # no other job sees half a file
    for older in sorted(path.parent.iterdir(), key=lambda entry: -entry.stat().st_mtime)[_MOST_CACHED:]:
        older.unlink()
