"""The keys `lexicon`, `context` and `annotator`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, StringConstraints, model_validator

from noterep.core.settings import JobSettings, Location, Section
from noterep.ingest.settings import Dialect

# YAML reads an OMOP concept id as a number.
_Name = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]
_Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
_Phrases = tuple[_Phrase, ...]

_ASSERTION_LABELS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(["present", "past", "confirmed", "affirmed"], ()),
    **dict.fromkeys(["absent", "negative", "negated", "never"], ("negated",)),
    **dict.fromkeys(["possible", "suspected", "hypothetical", "conditional", "planned"], ("uncertain",)),
    **dict.fromkeys(["family", "someoneelse", "someone_else", "associated_with_someone_else"], ("family",)),
}
_FORMAT_OF_NAME = {".obo": "obo", "mrconso.rrf": "umls"}
_FORMATS_OF_OPTION = {
    "groups": ("table", "builtin"),
    "semantic_types": ("umls",),
    "domains": ("omop",),
    "columns": ("table",),
    "quoted": ("table", "omop"),
    "vocabularies": ("umls", "omop"),
    "hierarchy": ("umls", "omop"),
}


class LexiconSource(Section):
    path: Location | None = None
    format: Literal["table", "umls", "omop", "obo", "builtin"] = "table"
    stop: tuple[_Name, ...] = ()  # terms and concept ids to leave out
    stop_file: Location | None = None  # the same, one a line
    groups: tuple[str, ...] = ()  # table, builtin
    semantic_types: tuple[str, ...] = ()  # umls: T047, or Disease or Syndrome
    domains: tuple[str, ...] = ()  # omop: Condition, Drug
    vocabularies: tuple[str, ...] = ()  # umls, omop
    hierarchy: bool | tuple[str, ...] | None = None  # umls, omop: false to read none; umls: whose to read
    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str = "utf-8"
    quoted: bool | None = None
    escape: Literal["quote", "backslash"] | None = None

    def dialect(self, quoted: bool = True) -> Dialect:
        """Gives the settings for reading this source as delimited text.

        `quoted` is the format's habit, which the option of that name overrides.
        """
        return Dialect(
            columns=self.columns,
            encoding=self.encoding,
            quoted=quoted if self.quoted is None else self.quoted,
        ).model_copy(update={"escape": self.escape} if self.escape else {})

    @model_validator(mode="before")
    @classmethod
    def _format_by_name(cls, values: Any) -> Any:
        if not isinstance(values, dict) or "format" in values:
            return values
        name = str(values.get("path")).lower().removesuffix(".gz")
        return values | {
            "format": next((form for end, form in _FORMAT_OF_NAME.items() if name.endswith(end)), "table")
        }

    @model_validator(mode="after")
    def _options_fit_the_format(self) -> Self:
        if (self.path is None) != (self.format == "builtin"):
            raise ValueError("give either a path or format: builtin")
        for option, formats in _FORMATS_OF_OPTION.items():
            if getattr(self, option) not in (None, (), {}) and self.format not in formats:
                raise ValueError(f"{option} needs format: {' or '.join(formats)}")
        if isinstance(self.hierarchy, tuple) and self.format != "umls":
            raise ValueError("a list under hierarchy needs format: umls")
        self.dialect()  # checks the encoding
        return self


class Cues(Section):
    """The phrases that set one flag, by where they stand and how far they reach."""

    before: _Phrases = ()
    before_phrase: _Phrases = ()
    before_words: _Phrases = ()
    prefix: _Phrases = ()
    sentence: _Phrases = ()
    after: _Phrases = ()
    suffix: _Phrases = ()
    answer: _Phrases = ()
    box: _Phrases = ()


class FamilyCues(Section):
    before: _Phrases = ()
    before_words: _Phrases = ()
    after: _Phrases = ()


class AffirmingCues(Section):
    before: _Phrases = ()
    answer: _Phrases = ()
    box: _Phrases = ()


class QualifierCues(Section):
    before: _Phrases = ()
    before_phrase: _Phrases = ()
    before_words: _Phrases = ()
    suffix: _Phrases = ()
    answer: _Phrases = ()
    ends: _Phrases = ()


class PastCues(QualifierCues):
    when: _Phrases = ()


class DrugCues(QualifierCues):
    after: _Phrases = ()


class Limits(Section):
    """A value below `low` or above `high` gets that level."""

    low: FiniteFloat | None = None
    high: FiniteFloat | None = None

    @model_validator(mode="after")
    def _are_in_order(self) -> Self:
        if self.low is not None and self.high is not None and self.low > self.high:
            raise ValueError("low is above high")
        return self


class ContextCues(Section):
    """A site's own cues. Each replaces what the built-in rules say of the same phrase."""

    negated: Cues = Cues()
    uncertain: Cues = Cues()
    family: FamilyCues = FamilyCues()
    affirmed: AffirmingCues = AffirmingCues()
    relatives: _Phrases = ()
    historical: PastCues = PastCues()
    allergy: DrugCues = DrugCues()
    stopped: DrugCues = DrugCues()
    sections: dict[_Phrase, _Phrases] = Field(default_factory=dict)
    ranges: dict[_Phrase, Limits] = Field(default_factory=dict)
    pseudo: _Phrases = ()
    ends: _Phrases = ()


class PipelineOutputs(Section):
    """The pipeline's columns to read (by default the last of each type), and what its assertions mean."""

    chunks: str | None = None
    assertions: str | None = None
    concepts: str | None = None
    labels: dict[str, tuple[Literal["negated", "family", "uncertain"], ...]] = Field(default_factory=dict)

    def all_labels(self) -> dict[str, tuple[str, ...]]:
        return _ASSERTION_LABELS | {label.lower(): flags for label, flags in self.labels.items()}


class SparkNlpPipeline(PipelineOutputs):
    spark_nlp: Location  # a saved PipelineModel


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, dict | LexiconSource) else value


LexiconSetting = Annotated[
    Annotated[tuple[LexiconSource, ...], Field(min_length=1)] | None, BeforeValidator(_as_list)
]
ContextSetting = ContextCues | None
AnnotatorSetting = SparkNlpPipeline | None


class TextSettings(JobSettings):
    lexicon: LexiconSetting = None
    context: ContextSetting = None
    annotator: AnnotatorSetting = None
