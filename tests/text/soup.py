"""Random texts that are dense in cues, terms and layout."""

TERMS = {"fever": "F", "chest pain": "CP", "pain": "P", "gout": "G", "ALL": "A", "non-smoker": "S"}
TERMS |= {"warfarin": "drug/W", "INR": "I"}
_OTHERS = (
    "no|No|not|denies|without|negative|negative for|was ruled out|possible|if|versus|risks|including|"
    "mother|Father|in|family history|FAMILY HISTORY|PLAN|has|reports|the|patient|she|but|and|or|with|"
    "yes|none|[x]|[ ]|(-)|+|-|?|,|,|.|.|:|:|;|(|)|1.|2)|mild|is|are|should|free|Chest|é|🙂|[**x**]|'s|"
    "history of|in 2010|held|stopped it|changed|to|allergic to|ALLERGIES|PMH|quit|8.2|82/40|high|w/|/|~|\\n"
)
_PIECES = [*TERMS, *TERMS, *_OTHERS.split("|")]
_GAPS = [" "] * 12 + ["", "", "\n", "\n", "\n\n", "  ", "-", "\r\n"]


def soup(generator, count):
    return [
        "".join(generator.choice(_PIECES) + generator.choice(_GAPS) for _ in range(generator.randrange(25)))
        for _ in range(count)
    ]
