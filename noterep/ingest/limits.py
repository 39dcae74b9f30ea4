"""How large an input may be. Below these limits, reading takes bounded memory."""

from dataclasses import dataclass

from noterep.core.errors import InputError

MAX_ROW_BYTES = 64 << 20
_FREELY_UNPACKED_BYTES, _MAX_PACKING = 256 << 20, 100  # notes and FHIR resources pack 3 to 30 times


def most_unpacked_bytes(packed_bytes: int) -> int:
    return max(_FREELY_UNPACKED_BYTES, _MAX_PACKING * packed_bytes)


def refuse_if_overpacked(path: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > most_unpacked_bytes(packed_bytes):
        raise InputError(
            f"{path}: it unpacks to over {_FREELY_UNPACKED_BYTES >> 20} MB and over {_MAX_PACKING} times its "
            "size, which is the limit. If it is sound, deliver it without compression."
        )


def refuse_if_too_long(path: str, row: str, length: int) -> None:
    if length > MAX_ROW_BYTES:
        raise InputError(f"{path}: {row} is longer than {MAX_ROW_BYTES >> 20} MB, which is the limit.")


@dataclass
class Allowance:
    """Counts what is read of an input that is held whole in memory, and refuses it once that is too much."""

    most_rows: int = 10_000_000
    most_bytes: int = 512 << 20
    rows: int = 0
    size: int = 0

    def spend(self, path: str, rows: int, size: int) -> None:
        rows, size = self.rows + rows, self.size + size
        if rows > self.most_rows or size > self.most_bytes:
            raise InputError(
                f"{path}: more than {self.most_rows:,} rows or {self.most_bytes >> 20:,} MB, "
                "which is the limit for this input."
            )
        self.rows, self.size = rows, size


def lexicon_allowance() -> Allowance:
    return Allowance(20_000_000, 1 << 30)  # room for all of the UMLS in English
