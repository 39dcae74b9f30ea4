from noterep.sources.tables import read_table
from noterep.text.lexicon import *


def load_lexicon(lexicon):
    if not lexicon:
        return compile_lexicon([term_table(["D005334", "D003371"], ["fever", "cough"])])
    table = read_table(str(lexicon[0].path), ["concept_id", "term"])
    return compile_lexicon([check_terms(term_table(table["concept_id"], table["term"]), "x")])
