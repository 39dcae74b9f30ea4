"""What an error may say."""

import errno
import importlib
import sqlite3
import traceback

import pytest

from noterep.core import helper
from noterep.core.errors import InputError, InternalError, without_data

NAME = "Zebulon"


class OfSomeLibrary(Exception):
    pass


def shown(error):
    with pytest.raises((InputError, InternalError)) as raised, without_data():
        raise error
    return "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "error",
    [
        *(
            kind(NAME)
            for kind in (ValueError, RuntimeError, OSError, ImportError, MemoryError, OfSomeLibrary)
        ),
        FileNotFoundError(errno.ENOENT, NAME, NAME),
        SyntaxError(NAME, (NAME, 1, 1, NAME)),
        ExceptionGroup(NAME, [KeyError(NAME)]),
        ValueError(f"{NAME} said: No space left on device"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_an_error_of_any_type_keeps_its_type_and_traceback_and_loses_its_message(error):
    error.add_note(NAME)
    said = shown(error)
    assert NAME not in said
    assert f"InternalError: {type(error).__name__}" in said
    assert "raise error" in said


@pytest.mark.parametrize("kind", [InputError, InternalError, OfSomeLibrary])
@pytest.mark.parametrize("link", ["__cause__", "__context__"])
def test_the_errors_behind_an_error_lose_theirs_too(kind, link):
    setattr(error := kind("Safe words."), link, KeyError(NAME))
    said = shown(error)
    assert NAME not in said
    assert "KeyError" in said
    assert ("Safe words." in said) == (kind is not OfSomeLibrary)


def test_what_cannot_come_from_data_is_shown():
    assert "Too many open files" in shown(OSError(errno.EMFILE, NAME))
    with pytest.raises(InternalError, match="absent_module"), without_data():
        importlib.import_module("absent_module")


def test_a_full_database_is_a_full_disk():
    with pytest.raises(InputError, match="A disk is full"), without_data():
        sqlite3.connect(":memory:").executescript("PRAGMA max_page_count = 1; CREATE TABLE runs (name)")


def test_the_helper_withholds_a_message_and_sends_its_traceback():
    with helper.helper_importing(), pytest.raises(InternalError, match=r"(?s)in _serve.*ValueError") as error:
        helper.call(int, NAME)
    assert NAME not in str(error.value)
