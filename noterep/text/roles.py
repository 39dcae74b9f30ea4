"""The bits that say what an item of a note is. An item is a phrase of the rules, or else one token.

Saved annotators hold the bits down to the punctuation, so those keep their places.
"""

from itertools import count

_bits = (1 << place for place in count())

# What a cue says.
NEGATED = next(_bits)
UNCERTAIN = next(_bits)
FAMILY = next(_bits)
AFFIRMED = next(_bits)

# Where it stands, and how far it reaches.
BEFORE = next(_bits)
BEFORE_PHRASE = next(_bits)
BEFORE_WORDS = next(_bits)
PREFIX = next(_bits)
SENTENCE = next(_bits)
AFTER = next(_bits)
SUFFIX = next(_bits)
ANSWER = next(_bits)
BOX = next(_bits)

# The other lists of data/cues.yaml.
RELATIVE = next(_bits)
FAMILY_HEADER = next(_bits)
OTHER_HEADER = next(_bits)
END = next(_bits)
CAUSE = next(_bits)
ASIDE = next(_bits)
RESUME = next(_bits)
EVIDENCE = next(_bits)
SUBJECT = next(_bits)
DETERMINER = next(_bits)
VERB = next(_bits)
HELPING = next(_bits)
SINGULAR = next(_bits)
EMBED = next(_bits)
DEGREE = next(_bits)
STATE = next(_bits)
FILLER = next(_bits)
PREPOSITION = next(_bits)
INTRODUCTION = next(_bits)
AND = next(_bits)
OR = next(_bits)
HAVING = next(_bits)
TELLING = next(_bits)
ACCOMPANYING = next(_bits)
WITHIN = next(_bits)
COUNT = next(_bits)
PATIENT = next(_bits)
WHO = next(_bits)

# Punctuation.
SYMBOL = next(_bits)
COMMA = next(_bits)
COLON = next(_bits)
SEMICOLON = next(_bits)
STOP = next(_bits)
QUESTION = next(_bits)
DASH = next(_bits)
PLUS = next(_bits)
OPEN = next(_bits)
CLOSE = next(_bits)
BULLET = next(_bits)
BAR = next(_bits)

BY_NAME = next(_bits)  # "patient", unlike "she"
ABOUT = next(_bits)
SOURCE = next(_bits)

# What starts at the item.
MENTION = next(_bits)
DRUG = next(_bits)  # a mention of one
BREAK = next(_bits)  # a sentence, or a line that is no wrapped one
LABEL = next(_bits)  # words that end in a colon
LIST_ITEM = next(_bits)

IN_MENTION = next(_bits)  # a later item of a mention

SCOPED = NEGATED | UNCERTAIN
FLAG = SCOPED | FAMILY | AFFIRMED
FORWARD = BEFORE | BEFORE_PHRASE | BEFORE_WORDS | PREFIX | SENTENCE
LINK = COMMA | AND | OR
PAUSE = BREAK | COMMA | SEMICOLON | STOP | CLOSE
MENTIONED = MENTION | IN_MENTION
HEADER = FAMILY_HEADER | OTHER_HEADER
