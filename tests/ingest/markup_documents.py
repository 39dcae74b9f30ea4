"""Small documents of each format."""


def rtf(body, header=r"\ansi\deff0{\fonttbl{\f0\fswiss Arial;}{\f1\fcharset2 Symbol;}{\f2 Wingdings;}}"):
    return rf"{{\rtf1{header} {body}}}"


def section(title, text, more=""):
    return f"<component><section><title>{title}</title><text>{text}</text>{more}</section></component>"


def cda(body, kind="structuredBody", prologue=""):
    return (
        f'<?xml version="1.0"?>{prologue}<ClinicalDocument xmlns="urn:hl7-org:v3"><title>Asthma clinic</title>'
        "<recordTarget><name>Ann Example</name></recordTarget>"
        f"<component><{kind}>{body}</{kind}></component></ClinicalDocument>"
    )


def drawn(*texts):
    """Draws each `(x, y, text)` in Helvetica of 10 points."""
    return "".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n" for x, y, text in texts)


def pdf(*pages, page_keys=""):
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for page in pages:
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R{page_keys}>>",
            f"<</Length {len(page)}>>\nstream\n{page}\nendstream",
        ]
    file, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += f"{len(file):010} 00000 n \n"
        file += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(file)}\n%%EOF"
    return (file + index + trailer).encode("cp1252")


SCAN = pdf("q 600 0 0 780 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID a EI Q")
