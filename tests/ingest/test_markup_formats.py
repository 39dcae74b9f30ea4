import base64
import zlib

import pytest

import noterep
from noterep.ingest.markup import document_text
from noterep.ingest.markup.html import html_text
from tests.ingest.markup_documents import SCAN, cda, drawn, pdf, rtf, section


def row(*cells):
    return "<tr>" + "".join(f"<td>{cell}</td>" for cell in cells) + "</tr>"


HTML = {
    "<p>\n <span>Denies</span>\n\n <span>fever,</span> chills&nbsp;or night\n\n sweats</p>": (
        "Denies fever, chills or night sweats"
    ),
    "a<br>b<br/><br />c</br>d<div>e</div><div>&nbsp;</div><div>f</div>": "a\nb\n\nc\nd\ne\n\nf",
    "<div>a<br></div><div>b</div><div><br></div><div>c</div>": "a\nb\n\nc",
    "<h2>Plan</h2><pre>a  b\r\n  <b>c</b>\n\nd</pre>e\nf": "Plan\n\na  b\n  c\n\nd\n\ne f",
    '<div style="WHITE-SPACE: pre-wrap">a\n<i>b\nc</i>\nd</div>': "a\nb\nc\nd",
    '<body style="white-space:pre-line">a\nb</body>': "a\nb",
    "<ul><li><p>a</p><li><s>b</s><li>c<ol start=3><li>d<li>e</ol></ul>": "• a\n• c\n3. d\n4. e",
    f"<table>{row('<p>Fever</p>', '&nbsp;', '<div><p>No</p></div>')}{row('Cough', 'Yes')}</table>": (
        "Fever\tNo\nCough\tYes"
    ),
    f"<table>{row('<p>Chest</p><p>pain</p>', 'No')}{row('No rash<br>Gout', '2020')}</table>": (
        "Chest pain\tNo\nNo rash; Gout | 2020"
    ),
    f"<table>{row('', '<p>No fever</p><p>cough</p>')}{row('Rash', '', 'X')}</table>": (
        "No fever\n\ncough\nRash\t\tX"
    ),
    f"<table>{row('<table>' + row('a', 'b') + row('c', 'd') + '</table>', 'e')}</table>": "a\tb\nc\td\n\ne",
    "<table><tr><td>Fever<td>No<tr><td>Cough<td>Yes</table>": "Fever\tNo\nCough\tYes",
    "a <s>b</s> <del>c</del> <STRIKE><p>d</p></STRIKE> <ins>e</ins>": "a e",
    'a <u style="text-decoration: underline line-through">b</u> <i style="display : none">c</i> d': "a d",
    'a <p hidden>b</p><span style="visibility:hidden">c</span><!-- d --><template>e</template>': "a",
    "<style><!-- .x, #y {text-decoration-line: line-through} @media print {.z {display: none}} --></style>"
    '<span class="w x">a</span> <b id="y">b</b> <span class="z">c</span>': "c",
    '<style>.n .x {display:none}</style><div class="n"><i><b class="x">a</b></i></div><b class="x">b</b>': "b",
    '<style>.x {display:none}</style><span class="x" style="display:inline">a</span>': "a",
    '<span style="display:block">a</span><div style="display:inline">b</div>c': "a\nbc",
    '<input type="CHECKBOX">fever <input checked type=checkbox>cough <input type=hidden value=x>': (
        "[ ] fever [x] cough"
    ),
    '<div style="display:flex"><div>Fever</div><div>No</div></div>'
    '<div style="display:flex;flex-direction:column"><div>a</div><div>b</div></div>': "Fever\tNo\na\nb",
    "Fever: <select><option>Yes<option selected>No</select>": "Fever: No",
    "<p>K<normal and BP>90, <no data>, INR <2, a<b and c>d</p>": "K<normal and BP>90, <no data>, INR <2, a<b and c>d",
    '<p title="a > b">5 x10<sup>3</sup> on the 1<sup>st</sup>, hyper&shy;tension &#146;&ge;</p>': (
        "5 x10^3 on the 1st, hypertension \u2019≥"
    ),
    '<?xml version="1.0" encoding="latin-1"?><html><head><title/><script src="a"/><meta charset="koi8-r"/></head>'
    "<body><p>é <![CDATA[a < b]]><o:p></o:p></p></body></html>": "é a < b",
    "<html><body>a</body></html><html><body>Addendum</body></html> b": "a\n\nAddendum\n\nb",
    "<font size=2>a<br>" * 400: "\n".join("a" * 400),
    "": "",
    "<!-- a -->": "",
}


@pytest.mark.parametrize("html", HTML, ids=range(len(HTML)))
def test_html_is_what_a_browser_shows(html):
    assert html_text(html) == HTML[html]


RTF = {
    "Denies {\\b fe\r\nver}\\par Cough\\line a\\tab b\\\nc\\par\\par d": "Denies fever\nCough\na b\nc\n\nd",
    r"Crohn\'92s chest\~pain, hyper\-tension, x\_ray \{a\}\\": "Crohn\u2019s chest pain, hypertension, x-ray {a}\\",
    r"a {\strike b }\striked1 c \striked0 {\deleted d }{\v e }\strike f \plain g": "a g",
    r"\strike a \v b \v0 c \strike0 d{\strike e\par}f": "d\nf",
    r"\u8805?2 \uc2\u8804\'3f\'3f3 {\uc0\u233 }\u-10179??\u-8704??": "≥2 ≤3 é😀",
    r"{\f1\'b3}2 {\f1 m}g {\f1\u-3913?} {\f2\'a8} a {\f2\'fe} b": "≥2 µg • [ ] a [x] b",
    r"5 x10{\super 3}, 1{\super st}": "5 x10^3, 1st",
    r"{\info{\author A}}{\header H}{\*\generator G;}a{\pict\pngblip 89504e}{\pict\bin4 }}\{}b": "ab",
    r'{\field{\*\fldinst HYPERLINK "b"}{\fldrslt a}}': "a",
    r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres25{\*\ffname N}\ffdefres0}}}{\fldrslt}}a": "[ ] a",
    r"No{\footnote b} a{\shp{\*\shpinst{\sp{\sn x}{\sv 1}}{\shptxt c}}{\shprslt c}}.": "No a.\n\nb\n\nc",
    r"{\listtext 1.\tab}a\par{\pntext\f1\'b7\tab}{\*\pn{\pntxtb x}}b": "1. a\n• b",
    r"a\par\trowd\cellx1\cellx2\pard\intbl Chest\par pain\par\cell No\cell\row"
    r"\trowd\intbl Cough\cell\pard\intbl Yes\cell\row\pard b": "a\nChest pain\tNo\nCough\tYes\nb",
    r"\trowd\cellx1\cellx2 Fever\par\cell No\cell\row\trowd a\cell b\cell\row\pard c": "Fever\tNo\na\tb\nc",
    r"\intbl\itap2 a\nestcell b\nestcell{\*\nesttableprops\trowd\nestrow}{\nonesttables\par}"
    r"c\nestcell d\nestcell{\*\nesttableprops\nestrow}\pard\intbl\cell\row": "a\tb\nc\td",
    r"a}{\rtf1 Addendum": "a\nAddendum",
}


@pytest.mark.parametrize("body", RTF, ids=range(len(RTF)))
def test_rtf_is_what_a_word_processor_shows(body):
    assert document_text(rtf(body).encode(), "text/rtf") == RTF[body]


@pytest.mark.parametrize(
    ("document", "text"),
    [
        (rb"{\rtf1\ansi\ansicpg1251 \'e4\'e0}", "да"),
        (rb"{\rtf1\mac caf\'8e}", "café"),
        (rb"{\rtf1{\fonttbl\f0 A;\f1\fcharset128 B;}\'e9\f1\'83A\'93\'fa}", "éア日"),
        (b"{\\rtf1\\ansi caf\xe9}\0", "café"),
        ("\ufeff{\\rtf1\\ansi café}".encode(), "café"),
    ],
)
def test_code_pages_of_rtf(document, text):
    assert document_text(document, "application/rtf") == text


def test_a_cda_gives_its_sections_and_nothing_coded():
    entry = "<entry><observation><text xsi:type='ED'>Coded asthma</text></observation></entry>"
    narrative = (
        '<paragraph>No\n  fever<content revised="delete"> or rash</content>.<br/>Gout&nbsp;<!-- x -->now</paragraph>'
        '<list listType="ordered"><caption>Plan</caption><item>Rest</item><item><content>Ice</content></item></list>'
        f"<table><tbody>{row('<paragraph>Cough</paragraph>', 'No')}</tbody></table>"
    )
    document = cda(section("History:", narrative, entry + section("Inner", "a")) + section("Empty", ""))
    assert document_text(document.encode(), "text/xml") == (
        "History:\nNo fever.\nGout now\n\nPlan\n1. Rest\n2. Ice\n\nCough\tNo\n\nInner:\na"
    )


def in_base64(data):
    return base64.encodebytes(data).decode()


@pytest.mark.parametrize(
    ("attributes", "written", "text"),
    [
        ("", "a\nb", "a\nb"),
        ('mediaType="text/html"', "<![CDATA[<p>a\nb</p>]]>", "a b"),
        ('mediaType="application/pdf" representation="B64"', in_base64(pdf(drawn((9, 9, "a")))), "a"),
        ('representation="B64" compression="ZL"', in_base64(zlib.compress(rtf("a").encode())), "a"),
        ('mediaType="image/tiff" representation="B64"', in_base64(b"II*\0"), ""),
        ('mediaType="application/pdf"', '<reference value="note.pdf"/>', ""),
    ],
    ids=range(6),
)
def test_a_cda_that_wraps_another_document(attributes, written, text):
    document = cda(f"<text {attributes}>{written}</text>", "nonXMLBody")
    assert document_text(document.encode(), "application/hl7-cda+xml") == text


def test_a_pdf_has_lines_paragraphs_and_cells():
    first = drawn(
        *[(72, 700, "Denies hyper-"), (72, 688, "tension."), (72, 664, "Fever"), (200, 664, "No")],
        *[(72, 652, "1."), (110, 652, "No")],
    )
    text = document_text(pdf(first, drawn((72, 700, "rash"))), "application/pdf")
    assert text == "Denies hyper-\ntension.\n\nFever\tNo\n1. No\nrash"


def test_double_spacing_in_a_pdf_does_not_part_a_sentence():
    page = drawn((72, 700, "Denies fever or"), (72, 676, "cough."), (72, 628, "Plan"))
    assert document_text(pdf(page), "application/pdf") == "Denies fever or\ncough.\n\nPlan"


def test_struck_out_words_of_a_pdf_are_gone_and_underlined_ones_stay():
    page = drawn((72, 700, "Gout"), (100, 700, "rash"), (125, 700, "cough"), (158, 700, "fever"))
    page += "0.5 w 72 698.5 m 95 698.5 l S 100 703 m 120 703 l S"
    mark = "/Annots[<</Subtype/StrikeOut/Rect[158 698 182 709]/QuadPoints[158 709 182 709 158 698 182 698]>>]"
    assert document_text(pdf(page, page_keys=mark), "application/pdf") == "Gout cough"


def test_a_pdf_on_its_side():
    page = "0 1 -1 0 612 0 cm\n" + drawn((72, 500, "Denies fever or"), (72, 488, "cough."))
    assert document_text(pdf(page, page_keys="/Rotate 90"), "application/pdf") == "Denies fever or\ncough."


@pytest.mark.parametrize(
    "content_type", ["application/octet-stream", "text/plain", "text/html", "application/pdf", ""]
)
def test_a_document_that_announces_itself_needs_no_right_type(content_type):
    documents = [rtf("a").encode(), pdf(drawn((9, 9, "a"))), b"\n<!DOCTYPE html><p>a"]
    documents += [cda(section("", "a")).encode(charset) for charset in ("utf-8", "utf-8-sig", "utf-16")]
    assert [document_text(each, content_type) for each in documents] == ["a"] * 6


@pytest.mark.parametrize(
    ("data", "content_type", "charset", "text"),
    [
        (b"\x89PNG", "image/png", None, None),
        (b"<order><p>a</p></order>", "application/xml", None, None),
        (b"PK\3\4", "application/octet-stream", None, None),
        (SCAN, "application/pdf", None, ""),
        (b"# Cough", "text/markdown", None, "# Cough"),
        (b"Cough", "", None, "Cough"),
        (b"Cough 38\xb0C", "application/octet-stream", None, "Cough 38°C"),
        (b"Crohn\x92s \x96 5 \xb5g \xb1\xbd", "text/plain", None, "Crohn\u2019s \u2013 5 µg ±½"),
        (b" a <b\r\n", "text/plain", None, " a <b\r\n"),
        (b"<PHI> caf\xe9", "text/plain", "latin-1", "<PHI> café"),
        (b"plain\ntext", "text/rtf", None, "plain\ntext"),
        (b"caf\xe9\x92s", "Text/HTML; x=y", "ISO-8859-1", "café\u2019s"),
        (b'<meta charset="windows-1251">\xe4\xe0', "text/html", None, "да"),
        ('<meta charset="windows-1252">é'.encode(), "text/html", None, "é"),
    ],
    ids=range(14),
)
def test_types_and_charsets(data, content_type, charset, text):
    assert document_text(data, content_type, charset) == text


@pytest.mark.parametrize(
    ("rows", "negated"),
    [
        (["Fever,No", "Cough,Yes"], {"fever"}),
        (
            ["Symptom,Present,Comment", "Fever,Denies,", "Cough,Yes,two days", "Rash,No,checked"],
            {"fever", "rash"},
        ),
        (["Fever,No,Cough,Yes"], {"fever"}),
        (["No fever,Cough", "Rash,absent"], {"fever", "rash"}),
    ],
)
def test_the_annotator_gives_each_row_its_own_answer(rows, negated):
    text = html_text(f"<table>{''.join(row(*cells.split(',')) for cells in rows)}</table>")
    found = noterep.Annotator({word: word for word in ("fever", "cough", "rash")}).annotate(text)
    assert {mention.concept_id for mention in found if mention.negated} == negated
    assert "cough" in {mention.concept_id for mention in found}
