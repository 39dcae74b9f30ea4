"""The bits that say what a phrase of data/qualifiers.yaml is. Saved annotators hold them, so add new ones last."""

from itertools import count

from noterep.text import roles as r

FLAGS = ("historical", "allergy", "stopped")
HISTORICAL, ALLERGY, STOPPED = range(3)
CURRENT = -2  # in place of a cue's phrase: the flag does not hold, whatever the section says
NEAR = 8  # items
TURNS = r.ASIDE | r.CAUSE | r.PREPOSITION | r.END | r.VERB  # an item with one of these leaves a noun's phrase

# What a phrase is for one flag. Each flag has its own copy of these bits, shifted by WIDTH times its number.
WIDTH = 17
_places = (1 << place for place in count())
BEFORE = next(_places)
BEFORE_PHRASE = next(_places)
BEFORE_WORDS = next(_places)
AFTER = next(_places)
SUFFIX = next(_places)
ANSWER = next(_places)
WHEN = next(_places)
SWITCH = next(_places)
REFERS = next(_places)
ENDS = next(_places)
ENDS_AFTER = next(_places)
NOW = next(_places)
CANCELS = next(_places)
HABIT = next(_places)
HABIT_ENDED = next(_places)
RECENT = next(_places)
DOSE = next(_places)

FORWARD = BEFORE | BEFORE_PHRASE | BEFORE_WORDS
OF_FLAGS = (1 << WIDTH * len(FLAGS)) - 1

# What a phrase is beside a measured value.
_bits = (1 << place for place in count(WIDTH * len(FLAGS)))
LINK = next(_bits)
TREND = next(_bits)
ARROW = next(_bits)
ABOVE = next(_bits)
BELOW = next(_bits)
HIGH = next(_bits)
LOW = next(_bits)
TARGET = next(_bits)
NOT_VALUE = next(_bits)
UNIT = next(_bits)
SPECIMEN = next(_bits)
