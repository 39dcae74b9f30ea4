import pyarrow as pa
import pytest

from noterep.core.errors import InputError
from noterep.ingest.times import TimeReader, read_moment


def read(*texts, zone="UTC", late=True, order=None):
    times = TimeReader(zone, order).read(pa.array(texts), "note_time", late=late).to_pylist()
    return [time and time.replace(tzinfo=None).isoformat(" ") for time in times]


@pytest.mark.parametrize(
    "text",
    [
        *[
            "2024-03-25 16:20",
            "2024-03-25T16:20:00.000",
            "2024/3/25 4:20 PM",
            "20240325T162000",
            "20240325162000",
        ],
        *["25.03.2024 16:20", "3/25/2024 4:20:00 pm", "25-MAR-24 04.20.00 PM", "25MAR2024:16:20:00"],
        *[
            "Monday, March 25th, 2024, 4:20 p.m.",
            "2024-03-25T16:20:00Z",
            "2024-03-25 11:20:00-05:00",
            "2024-03-25 21:50 +0530",
        ],
    ],
)
def test_spellings(text):
    assert read(text) == ["2024-03-25 16:20:00"]


@pytest.mark.parametrize(
    "text", ["soon", "2024", "2024-03", "2024-02-30", "45376", "9999-12-31", "1900-01-01", "2024-03-25 25:00"]
)
def test_what_is_no_time_is_null(text):
    assert read(text) == [None]


@pytest.mark.parametrize(
    "text", ["2024-03-25", "2024-03-25 00:00:00", "2024-03-25T00:00:00-04:00", "2024-03-25T04:00:00Z"]
)
def test_a_date_ends_its_day_for_a_note_and_starts_it_for_an_index(text):
    assert read(text, zone="America/New_York") == ["2024-03-26 03:59:59.999999"]
    assert read(text, zone="America/New_York", late=False) == ["2024-03-25 04:00:00"]


def test_a_repeated_hour_never_lets_the_future_in():
    assert read("2024-11-03 01:30", zone="America/New_York") == ["2024-11-03 06:30:00"]
    assert read("2024-11-03 01:30", zone="America/New_York", late=False) == ["2024-11-03 05:30:00"]


def test_summer_time_holds_in_shifted_centuries():
    assert read("2150-07-01 12:00", zone="America/New_York") == ["2150-07-01 16:00:00"]


def test_day_and_month_are_settled_by_the_file_or_the_setting():
    assert read("03/04/2024 10:00", "25/04/2024 10:00")[0] == "2024-04-03 10:00:00"
    assert read("03/04/24 10:00", order="mdy") == ["2024-03-04 10:00:00"]
    for texts in (["03/04/2024"], ["25/04/2024", "04/25/2024"], ["25/04/24"]):
        with pytest.raises(InputError, match="date_order"):
            read(*texts)


def test_a_bad_moment_names_its_setting():
    with pytest.raises(InputError, match="--as-of"):
        read_moment("yesterday", "UTC", "--as-of")
