"""The characters of fonts that draw symbols in place of letters."""

_SYMBOL = {
    **dict(zip(b"abgdmD", "αβγδµΔ", strict=True)),
    **dict(zip(b"\xa3\xb3\xb9\xbb\xb4\xb7\xac\xad\xae\xaf", "≤≥≠≈×•←↑→↓", strict=True)),  # noqa: RUF001
}
_WINGDINGS = {
    **dict.fromkeys(b"\x6f\x70\x71\x72\xa8", "[ ]"),
    **dict.fromkeys(b"\x78\xfd\xfe", "[x]"),
    **dict.fromkeys(b"\x6c\x6e\x76\x9f\xa7\xd8", "•"),
    **dict(zip(b"\xfc\xdf\xe0\xe1\xe2", "✓←→↑↓", strict=True)),
}
_WINGDINGS_2 = {0xA3: "[ ]"} | dict.fromkeys(b"\x51\x52\x53\x54", "[x]")
_FONTS = {"symbol": _SYMBOL, "symbolmt": _SYMBOL, "wingdings": _WINGDINGS, "wingdings2": _WINGDINGS_2}
# Word also writes each of them at 0xF000 and up.
_TABLES = {
    name: {0xF000 + code: chr(code) for code in range(32, 256)}
    | {offset + code: symbol for code, symbol in font.items() for offset in (0, 0xF000)}
    for name, font in _FONTS.items()
}


def symbols_of(font: str) -> dict[int, str] | None:
    """Gives the table for `str.translate` of a font of symbols, and None for a font of letters."""
    return _TABLES.get(font.lower().replace(" ", "").removesuffix("-regular"))
