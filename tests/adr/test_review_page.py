"""The review page, in a real browser."""

import html
import urllib.error
import urllib.request

import psutil
import pytest
from playwright.sync_api import expect

from tests.adr.browsing import Server, chromium, drag_over, open_page
from tests.adr.planted import NOTES, Planted, bleed, rash
from tests.adr.ward import Ward

pytestmark = pytest.mark.slow
expect.set_options(timeout=20_000)

MARKUP = "<img src=x onerror=\"document.title='Zebulon'\"> & co"
TEXTS = {
    # Ingest turns this HTML into text, which then has the markup's own characters.
    "Zebulon": f"<p>Seen 🙂🙂 by {html.escape(MARKUP)}.</p><p>Hematuria, likely secondary to warfarin.</p>"
    "<p>🩸 The urine cleared 🙂 today.</p>",
    "Yolanda": "She developed a rash after starting amoxicillin.",
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def notes(texts):
    return [
        {"note_id": f"note of {name}", "patient_id": name, "note_time": "2024-01-05 10:00", "text": text}
        for name, text in texts.items()
    ]


def press(page, *keys, until):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#notice")).to_contain_text(until)


def test_a_morning_s_work_outlives_a_killed_server_and_a_refresh(browser, tmp_path):
    ward = Ward(tmp_path).create()
    ward.write("notes/first.csv", notes(TEXTS))
    ward.do("refresh")
    with Server(tmp_path / "config.yaml") as first:
        (listening,) = [
            each for each in psutil.Process(first.pid).net_connections() if each.status == "LISTEN"
        ]
        assert listening.laddr.ip == "127.0.0.1"
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(first.address.partition("?")[0])

        page = open_page(browser, first, "Ada")
        page.get_by_label("Search").fill("zebulon")
        expect(page.locator("#rows tr")).to_have_count(1)
        press(page, "Enter", "c", until="Confirmed: warfarin")
        expect(page.locator("#note")).to_contain_text(MARKUP)
        assert page.locator("#note :not(span)").count() == 0
        expect(page.locator("#note .drug")).to_have_text("warfarin")
        expect(page.locator("#timeline .dot")).to_have_count(3)
        before = int(page.locator("#score .total").inner_text())
        press(page, "3", "y", until="Saved the answer for question 3")
        expect(page.locator("#score .total")).to_have_text(str(before + 1))
        drag_over(page, "#note", "urine cleared 🙂 today")
        expect(page.locator("#note .chosen")).to_have_text("urine cleared 🙂 today")
        page.get_by_label("Outcome").select_option("recovered")
        page.get_by_label("Comment").fill("Quixotic")
        press(page, "Escape", until="Saved the comment")
        page.get_by_role("button", name="Queue").click()
        page.get_by_role("button", name="Clear").click()
        expect(page.locator("#rows")).to_contain_text("amoxicillin")
        press(page, "d", until="Dismissed: amoxicillin")

        first.kill()
        press(page, "u", until="cannot be reached")
        expect(page.locator("#offline")).to_contain_text("The server does not answer")

    ward.write(
        "notes/second.csv",
        [*notes({"Xavier": "Cough due to lisinopril."}), notes(TEXTS)[1] | {"note_id": "copy"}],
    )
    ward.do("refresh")
    with Server(tmp_path / "config.yaml") as second:
        again = open_page(browser, second, "Ben")
        expect(again.locator("#totals")).to_have_text("1 open1 confirmed1 dismissed0 duplicate")
        again.get_by_label("Status").select_option("confirmed")
        again.get_by_role("cell", name="Zebulon", exact=True).click()
        expect(again.locator("#case-facts")).to_contain_text("Ada")
        expect(again.locator("#score .total")).to_have_text(str(before + 1))
        expect(again.get_by_label("Comment")).to_have_value("Quixotic")
        again.keyboard.press("3")
        expect(again.locator("#note .chosen")).to_have_text("urine cleared 🙂 today")

    case = ward.store.table("adr_cases").set_index("patient_id").loc["Zebulon"]
    assert (case.status, case.reviewer, case.outcome, case.q3) == ("confirmed", "Ada", "recovered", "yes")
    text = ward.store.table("notes").set_index("patient_id").text["Zebulon"]
    assert text[int(case.q3_start) : int(case.q3_end)] == "urine cleared 🙂 today"
    public = repr(
        [first.log, second.log, *((each.addresses, each.title()) for each in (page, again))]
    ).lower()
    assert not [
        word for word in ("zebulon", "yolanda", "warfarin", "quixotic", case.case_id) if word in public
    ]
    assert all(address.startswith(first.address.partition("?")[0]) for address in page.addresses)
    assert page.errors == again.errors == []


def test_two_reviewers_an_added_case_a_night_and_an_erasure(browser, tmp_path):
    ward = Planted(tmp_path).fill()
    with Server(tmp_path / "config.yaml") as server:
        ada, ben = (open_page(browser, server, name) for name in ("Ada", "Ben"))
        expect(ben.locator("#rows tr")).to_have_count(2)
        press(ada, "Enter", "x", until="Marked as a duplicate: warfarin")
        expect(ada.locator("#case-name")).to_contain_text("amoxicillin")
        press(ada, "u", until="Undone")
        expect(ada.locator("#case-name")).to_contain_text("warfarin")
        press(ada, "d", until="Dismissed: warfarin")
        press(ben, "c", until="Not saved. Ada changed this case first")
        assert ward.statuses() == {"bleed": "dismissed", "rash": "new"}

        ben.keyboard.press("a")
        ben.get_by_label("Patient id").fill("cat")
        ben.keyboard.press("Enter")
        adding = ben.locator("#add-dialog")
        adding.get_by_label("Drug").fill("Lisinopril")
        adding.get_by_label("Event").fill("cough")
        drag_over(ben, "#new-case-note", "Cough since lisinopril")
        expect(adding.locator(".chosen")).to_be_visible()
        adding.get_by_role("button", name="Add as confirmed").click()
        expect(ben.locator("#case-name")).to_have_text("lisinopril → coughconfirmed")

        ward.plant(bleed(more_notes={"a3": NOTES["a3"][1]}), rash())
        expect(ada.locator("#totals")).to_contain_text("2 open")
        ada.keyboard.press("k")
        expect(ada.locator("#case-banner")).to_contain_text("was dismissed, and has reopened")
        expect(ada.locator("#note")).to_have_text(NOTES["a3"][1])

        ward.erase("ann")
        expect(ada.locator("#notice")).to_contain_text("no longer in the warehouse")
        assert "warfarin" not in ada.content()
    assert ada.errors == ben.errors == []
