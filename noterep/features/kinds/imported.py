"""Vectors that were trained elsewhere, such as on journal abstracts, pooled as GloVe's are."""

from typing import Literal, Self

import numpy as np

from noterep.core.errors import InputError
from noterep.core.settings import Location
from noterep.core.words import WORD
from noterep.features.base import Corpus, once
from noterep.features.embedded import Embedded
from noterep.features.kinds import TokenSpec
from noterep.features.vector_files import read_vectors


class ImportedSpec(TokenSpec):
    kind: Literal["imported"]
    path: Location

    @property
    def files(self) -> tuple[str, ...]:
        return (self.path,)


class Imported(Embedded):
    @classmethod
    def fit(cls, spec: ImportedSpec, corpus: Corpus) -> Self:
        return once(corpus, spec, lambda: cls._read(spec.path, corpus))

    @classmethod
    def _read(cls, path: str, corpus: Corpus) -> Self:
        """Reads the file's vectors for the vocabulary's tokens, and says how many of them it covers.

        Keys match whole tokens, so `C0015967:negated` never gets the vector of `C0015967`. A word's key
        may also be its bare spelling, as in published word vectors.
        """
        vocabulary = corpus.vocabulary()
        tokens = vocabulary.tokens.to_pylist()
        with corpus.step("Reading vectors"):
            keys = {token.removeprefix(WORD): token for token in tokens} | {token: token for token in tokens}
            found = {keys[key]: vector for key, vector in read_vectors(path, set(keys)).items()}
        if not found:
            raise InputError(
                f"{path} has a vector for none of the {len(tokens):,} tokens in the vocabulary. "
                "Do the file and the lexicon use the same ids? Published vectors are mostly keyed by UMLS CUI."
            )
        covered = np.array([token in found for token in tokens])
        of_uses = vocabulary.n_notes[covered].sum() / vocabulary.n_notes.sum()
        corpus.say(
            f"{path}: coverage is {len(found):,} of {len(tokens):,} tokens ({covered.mean():.1%}), "
            f"which make {of_uses:.1%} of the training notes' tokens"
        )
        corpus.log_curve("coverage", [float(covered.mean())])
        vectors = np.array([found[token] for token in tokens if token in found])
        return cls(vocabulary.tokens.filter(covered), vectors)
