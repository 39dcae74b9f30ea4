import base64
import gzip
import random
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from noterep import Annotator
from noterep.core.errors import InputError
from noterep.ingest.checking import Checker
from noterep.ingest.markup import NO_TEXT, UnreadableDocument, column_text, document_text, fragments, limits
from tests.ingest.exports import cells, sample, write
from tests.ingest.markup_documents import SCAN, cda, drawn, pdf, rtf, section

PLAIN = """Family History:
Gout

Review of Systems:
Denies fever, chills or night
sweats.

Problems:
• No rash
• Asthma

Wheezing\tNo
Cough\tYes"""
HTML = """<html><body><h2>Family History:</h2><p>Gout</p>
<h2>Review of Systems:</h2><p>Denies <b>fever</b>,

  chills or night
  sweats. <s>Sepsis.</s></p>
<h2>Problems:</h2><ul><li>No rash</li><li>Asthma</li></ul>
<table><tr><td><p>Wheezing</p></td><td><p>No</p></td></tr><tr><td>Cough</td><td>Yes</td></tr></table>"""
RTF = rtf(
    r"{\b Family History:}\par Gout\par\par Review of Systems:\par Denies {\b fever}, chills or night\line "
    r"sweats. {\strike Sepsis.}\par\par Problems:\par\bullet\tab No rash\par\bullet\tab Asthma\par\par"
    r"\trowd\intbl Wheezing\cell No\cell\row\trowd\intbl Cough\cell Yes\cell\row"
)
CDA = cda(
    section("Family History", "Gout")
    + section(
        "Review of Systems",
        'Denies fever,\n\nchills or night\nsweats. <content revised="delete">Sepsis.</content>',
    )
    + section(
        "Problems",
        "<list><item>No rash</item><item>Asthma</item></list><table><tbody>"
        "<tr><td>Wheezing</td><td>No</td></tr><tr><td>Cough</td><td>Yes</td></tr></tbody></table>",
    )
)
PDF = pdf(
    drawn(
        *(
            (72 + 150 * column, 700 - 12 * number, cell)
            for number, line in enumerate(PLAIN.splitlines())
            for column, cell in enumerate(line.split("\t"))
        )
    )
)
DOCUMENTS = {
    "text/plain": PLAIN.encode(),
    "text/html": HTML.encode(),
    "text/rtf": RTF.encode(),
    "application/xml": CDA.encode(),
    "application/pdf": PDF,
}
COLUMN = [PLAIN, HTML, RTF, CDA, base64.encodebytes(PDF).decode(), base64.b64encode(RTF.encode()).decode()]


def in_column(*notes):
    written = pa.array(notes, pa.string())
    return column_text(Checker(pa.table({"text": written}), None), written).to_pylist()


def test_one_note_gives_the_same_tokens_in_every_format():
    terms = ["gout", "fever", "chills", "night sweats", "sepsis", "rash", "asthma", "wheezing", "cough"]
    annotator = Annotator({term: term for term in terms})

    def tokens(text):
        return {
            each.concept_id: (each.negated, each.family, each.uncertain) for each in annotator.annotate(text)
        }

    wanted = tokens(PLAIN)
    assert [wanted[term] for term in ("gout", "night sweats", "rash", "asthma")] == [
        (False, True, False),
        (True, False, False),
        (True, False, False),
        (False, False, False),
    ]
    for text in [*(document_text(data, kind) for kind, data in DOCUMENTS.items()), *in_column(*COLUMN)]:
        assert tokens(text) == wanted
        assert text.split() == PLAIN.split()
        assert text.endswith("\n\nWheezing\tNo\nCough\tYes")


def test_threads_read_the_same():
    work = [(data, kind) for kind, data in DOCUMENTS.items()]
    with ThreadPoolExecutor(8) as pool:
        texts = list(pool.map(lambda each: document_text(*each), work * 100))
    assert texts == [document_text(*each) for each in work] * 100


def test_plain_notes_stay_byte_for_byte():
    notes = [
        *[
            " INR <2\r\n\r\n\r\n",
            "K<normal",
            "<no data>",
            "a < b > c",
            "a<b and c>d",
            "x &amp; y\xa0",
            None,
            "",
        ],
        *['<PHI TYPE="NAME">Ann</PHI>  seen', "<DATE> <NAME> <HR> <ADDRESS>a</ADDRESS>", "<p 0.05, n >3"],
        *[r"{a} \par {\b c}", r"see {\rtf1 a}", "%PDF of the letter", "<?xml?><TEXT>a\n\n\nb</TEXT>"],
        *["<S>\nCough\n<O>\nNo fever\n<A>\nPneumonia\n<P>\nRest", "<S> Cough </S>\n<O> No fever </O>"],
        *[
            "Vitals <P> 88\nNo fever\nCough",
            "<P> 88\nNo fever",
            "AST <UL> no fever\nCough",
            "PERICARDIOCENTESIS",
        ],
        "<note><title>Pneumonia</title><body>No fever\nCough</body></note>",
        "Sent as a <ClinicalDocument> today",
    ]
    assert in_column(*notes) == notes
    assert in_column("a<br>b", *notes) == ["a\nb", *notes]


FRAGMENTS = {
    "No fever\nCough\nSigned<br>Dr X": "No fever\nCough\nSigned\nDr X",
    "No fever<BR>\r\nCough<br />\n\nRash": "No fever\nCough\n\nRash",
    '<span style="color:red">No fever</span>\nCough\tYes': "No fever\nCough\tYes",
    "<P>a<P class=x>b": "a\n\nb",
    "<p>No\nfever<p>Cough": "No fever\n\nCough",
    "No fever<P>Cough": "No fever\n\nCough",
    "No <b>fever</b>\ncough <s>rash</s>": "No fever\ncough",
    "<s>Sepsis is likely.</s> Cough": "Cough",
    "<s>No fever</s> <s>Cough</s>\n<s>Rash</s>": "No fever\nCough\nRash",
    "<S> <b>Cough</b>\n<O> H&P <AST> signs&notes": "<S> Cough\n<O> H&P <AST> signs&notes",
    "No fever\nCough\n<table><tr>\n<td>Rash</td>\n<td>No</td></tr></table>\nNo gout\nAsthma": (
        "No fever\nCough\nRash\tNo\n\nNo gout\nAsthma"
    ),
    "<h2>HPI</h2>\nNo fever\nCough": "HPI\n\nNo fever\nCough",
    "Note: <html><head><title>T</title></head><body>No\nfever</body></html>": "Note:\nNo fever",
    "No&nbsp;fever.\nCrohn&#39;s &amp; gout": "No fever.\nCrohn's & gout",
    "<dl><dt>Fever</dt>\n<dd><p>No</p></dd></dl>": "Fever\tNo",
    "<dl><dt>Plan</dt><dt>Drugs</dt><dd>a</dd><dd>b</dd></dl>": "Plan\nDrugs\ta\nb",
    base64.b64encode(b"<html><p>38\xb0C</p></html>").decode(): "38°C",
    base64.b64encode(cda(section("", "Cough")).encode("utf-16")).decode(): "Cough",
    "data:text/plain;charset=cp1251;base64,5OA=": "да",
}


@pytest.mark.parametrize("note", FRAGMENTS, ids=range(len(FRAGMENTS)))
def test_a_note_with_some_html_keeps_its_words_and_lines(note):
    assert in_column(note, FRAGMENTS[note]) == [FRAGMENTS[note]] * 2


def test_a_second_pass_changes_nothing():
    quoting = ["<p>a &lt;br&gt; b &amp;amp;</p>", r"<p>{\rtf1 a}</p>", rtf("<p>a</p>"), "<p>JVBERi0x</p>"]
    texts = in_column(*COLUMN, *quoting, cda(section("&lt;p", "&gt; &lt;div&gt;")))
    assert in_column(*texts) == texts
    assert [text.replace("\u2060", "") for text in texts[-5:-2]] == [
        "a <br> b &amp;",
        r"{\rtf1 a}",
        "<p>a</p>",
    ]


@pytest.mark.parametrize("format", [None, "omop"])
def test_ingest_rejects_damage_and_only_counts_scans(tmp_path, format):
    scan = base64.b64encode(SCAN).decode()
    texts = [rtf("a"), rtf("Sepsis was")[:-1], "", "<p><s>a</s></p>", *[scan] * 20]
    names = ["person_id", "note_date", "note_text"] if format else ["patient_id", "note_time", "text"]
    rows = [
        dict(zip(names, ["1", "2024-01-02", text], strict=True), note_id=n) for n, text in enumerate(texts)
    ]
    write(tmp_path, "note.csv", rows)
    found = sample(tmp_path, "notes", format)
    assert cells(found, "text") == ["a"]
    assert found.tally.skips == {NO_TEXT: 21}
    assert found.tally.reasons == {"its RTF is cut short": 1, "missing text": 1}


def test_a_binary_column_of_parquet_holds_documents(tmp_path):
    texts = [b"{\\rtf1\\ansi Crohn\x92s}", b"38\xb0C", "café".encode(), b"\x89PNG\0"]
    rows = [
        {"note_id": n, "patient_id": b"1", "note_time": "2024-01-02", "text": text}
        for n, text in enumerate(texts)
    ]
    write(tmp_path, "n.parquet", rows)
    found = sample(tmp_path, "notes")
    assert (cells(found, "text"), found.tally.skips) == (["38°C", "Crohn\u2019s", "café"], {NO_TEXT: 1})
    write(tmp_path, "n.parquet", [rows[0] | {"patient_id": b"\xff"}])
    with pytest.raises(InputError, match="patient_id is a binary column"):
        sample(tmp_path, "notes")


def test_a_retraction_needs_no_readable_document(tmp_path):
    row = {"patient_id": "1", "note_time": "2024-01-02", "deleted": True}
    write(tmp_path, "n.csv", [row | {"note_id": text, "text": text} for text in ("{\\rtf1", "<br>")])
    assert cells(sample(tmp_path, "notes"), "deleted") == [True, True]


LONG = {
    "comments": ("<p>a</p>" + "<!--" * 40_000, "a"),
    "sections of CDATA": ("<p>a</p><script>" + "<![CDATA[" * 40_000, "a"),
    "brackets": ("<br>" + "<a " * 50_000, ("<a " * 50_000).strip()),
    "open attributes": ("<p>" + "<p a=" * 50_000, ""),
    "end tags": ("<div>" * 900 + "a" + "</b>" * 40_000, "a"),
    "breaks": ("a" + "<br> " * 40_000 + "b", "a\n\nb"),
    "terms": ("<dl>" + "<dt>a<dd>b" * 10_000 + "</dl>", "\n".join(["a\tb"] * 10_000)),
    "open sentences": ("a<br>" + "<s>a" * 40_000, "a\n" + "<s>a" * 40_000),
    "items": ("<ol>" + "<li>" * 40_000, ""),
    "control characters": ('<p style="white-space:pre">a\x01b</p>', "a b"),
    "style": ("<style>" + "/*{" * 40_000 + "</style><p>a", "a"),
    "rules": ("<style>" + "i b{display:none}" * 5000 + "</style><p>" + "<b>a</b>" * 5000, "a" * 5000),
    "RTF groups": (rtf("{" * 900 + "a" + "}" * 900), "a"),
}


@pytest.mark.parametrize("name", LONG)
def test_long_and_odd_markup_is_read(name):
    assert in_column(LONG[name][0]) == [LONG[name][1]]


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
ZIPPED = base64.b64encode(gzip.compress(b" " * (limits.MOST_BYTES + 2), 1)).decode()
REFUSED = {
    "tags": ("<div>" * 40_000 + "a", "too deeply"),
    "tags after many errors": ("<p></x>" * 500 + "<div>" * 40_000 + "a", "too deeply"),
    "tables": ("<table><tr><td>" * 100 + "</td>", "too deeply"),
    "groups": (rtf("{" * 160_000), "too deeply"),
    "attributes": ("<p " + " ".join(f"a{n}=1" for n in range(40_000)) + ">", "attributes"),
    "many tags": ("<br>" * (limits.MOST_TAGS + 1), "tags"),
    "XML": (cda(section("a", "<content>" * 5000 + "</content>" * 5000)), "well-formed"),
    "entities": (cda(section("a", "&e12;"), prologue=f'<!DOCTYPE a [<!ENTITY e0 "a">{LAUGHS}]>'), "entities"),
    "zipped body": (
        cda(f'<text representation="B64" compression="GZ">{ZIPPED}</text>', "nonXMLBody"),
        "large",
    ),
    "cut C-CDA": (CDA[:-40], "well-formed"),
    "cut PDF": (PDF[:300].decode("cp1252"), "damaged"),
    "pages": (pdf(*[""] * (limits.MOST_PAGES + 1)).decode(), "pages"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_damage_and_excess_are_refused(name):
    document, reason = REFUSED[name]
    with pytest.raises(UnreadableDocument, match=reason):
        document_text(document.encode(), "text/html")


def test_a_pdf_that_unzips_too_far_is_refused():
    stream = zlib.compress(b" " * (limits.MOST_BYTES + 1), 1)
    document = pdf("@").replace(b"<</Length 1>>", b"<</Filter/FlateDecode>>").replace(b"@", stream)
    with pytest.raises(UnreadableDocument, match="too much"):
        document_text(document, "application/pdf")


def test_nothing_outside_a_document_is_read(tmp_path):
    secret, dtd = tmp_path / "secret", tmp_path / "a.dtd"
    secret.write_text("secret")
    dtd.write_text('<!ENTITY x "secret">')
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a"
        for place in (secret.as_uri(), dtd.as_uri(), url):
            include = f'<include xmlns="http://www.w3.org/2001/XInclude" href="{place}" parse="text"/>'
            prologue = f'<?xml-stylesheet href="{place}"?><!DOCTYPE a SYSTEM "{place}">'
            texts = in_column(
                cda(section("", f"a&x;{include}"), prologue=prologue),
                f'{prologue}<link rel="stylesheet" href="{place}"><img src="{place}"><p>a</p>',
                rtf(rf'a{{\field{{\*\fldinst INCLUDETEXT "{place}"}}}}'),
                cda(section("", "&x;"), prologue=f'<!DOCTYPE a [<!ENTITY x SYSTEM "{place}">]>'),
                cda(f'<text><reference value="{place}"/></text>', "nonXMLBody"),
            )
            assert texts == ["a", "a", "a", "", ""]
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_mangled_document_is_read_or_refused():
    chance, texts = random.Random(1), []
    for kind, data in [*DOCUMENTS.items()] * 100:
        mangled = bytearray(data)
        for _ in range(3):
            start, source = chance.randrange(len(mangled)), chance.randrange(len(data))
            mangled[start : start + chance.randrange(9)] = chance.choice(
                [data[source:][:9], chance.randbytes(1)]
            )
        try:
            texts.append(document_text(bytes(mangled), kind) or "")
        except UnreadableDocument:
            continue
    assert len(texts) > 200
    assert in_column(*texts) == texts


@pytest.mark.parametrize("seed", range(3))
def test_a_block_under_a_header_reads_as_it_does_tag_by_tag(seed):
    rng = random.Random(seed)
    pieces = [
        "<div>",
        "</div>",
        "<p>No fever</p>",
        "<br>",
        "Cough\n",
        "since Monday",
        "<b>rash</b>",
        "&nbsp;",
    ]
    for _ in range(300):
        note = f"Unit No: 7\nNo pain\n<div>{''.join(rng.choices(pieces, k=6))}</div>"
        assert fragments.untyped_text(note) == fragments._mixed_text(note)
