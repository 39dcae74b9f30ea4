"""A checkpoint's tokenizer, set up as transformers would."""

import re
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer, models, normalizers, pre_tokenizers, processors

from noterep.core.errors import InputError
from noterep.nn.bert.checkpoint import read_json, reading

_CAPITALIZED = re.compile(r"(##)?[A-Z]\w*")  # unlike a special token, such as [CLS]


def read_tokenizer(folder: Path, vocab_size: int) -> Tokenizer:
    settings = read_json(folder / "tokenizer_config.json")
    is_berts = settings.get("tokenizer_class") in (None, "BertTokenizer", "BertTokenizerFast")
    if (file := folder / "tokenizer.json").exists():
        with reading(file):
            tokenizer = Tokenizer.from_buffer(file.read_bytes())
    elif is_berts and (file := folder / "vocab.txt").exists():
        with reading(file):
            tokenizer = _from_vocabulary(file, settings)
    else:
        raise InputError(
            f"The checkpoint {folder} has neither tokenizer.json nor a vocab.txt of word pieces."
        )
    if is_berts:
        _follow_settings(tokenizer, settings, file)
    if max(tokenizer.get_vocab().values()) >= vocab_size:
        raise InputError(f"{file} has more tokens than the checkpoint's vocab_size, {vocab_size:,}.")
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _from_vocabulary(file: Path, settings: dict[str, Any]) -> Tokenizer:
    with file.open(encoding="utf-8-sig") as lines:
        vocabulary = {line.removesuffix("\n"): number for number, line in enumerate(lines)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token=_special(settings, "unk")))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    added = {
        number: {"content": token} for token, number in read_json(file.with_name("added_tokens.json")).items()
    }
    added |= {int(number): token for number, token in settings.get("added_tokens_decoder", {}).items()}
    tokenizer.add_tokens([AddedToken(**added[number]) for number in sorted(added)])
    return tokenizer


def _follow_settings(tokenizer: Tokenizer, settings: dict[str, Any], file: Path) -> None:
    """Sets the tokenizer's normalizer and special tokens from the settings of tokenizer_config.json.

    They overrule tokenizer.json. Where they say nothing of case, a vocabulary with capitals keeps it: several
    clinical models are cased and have no such file, and transformers lowercases their text.
    """
    is_cased = any(map(_CAPITALIZED.fullmatch, tokenizer.get_vocab(with_added_tokens=False)))
    tokenizer.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
        strip_accents=settings.get("strip_accents"),
        lowercase=settings.get("do_lower_case", not is_cased),
    )

    def with_id(role: str) -> tuple[str, int]:
        token = _special(settings, role)
        if (number := tokenizer.token_to_id(token)) is None:
            raise InputError(f"{file} lacks the token {token}.")
        return token, number

    separator, start, _ = map(with_id, ("sep", "cls", "unk"))
    tokenizer.post_processor = processors.BertProcessing(separator, start)


def _special(settings: dict[str, Any], role: str) -> str:
    token = settings.get(f"{role}_token") or f"[{role.upper()}]"
    return token["content"] if isinstance(token, dict) else token
