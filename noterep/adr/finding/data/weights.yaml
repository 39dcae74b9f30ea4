# What each circumstance adds to the log odds of a link. A pair is shown from 0.
sentence:
  # The hints, and `doubts`
  hedged: -0.2
  report: 1.0
  past: 0
  last_drug: 0
  switched: 0
  of_the_disease: 0
  not_the_last_drug: -3.2  # unless it is known to cause the event
  precaution: -3.5
  other_cause: -3.5
  doubt: -2.5
  # The event
  term: 0
  clinical: -0.3  # the lexicon lacks it, but it sounds like one
  guessed: -1.1  # only its place makes it one
  vague: -1.2
  empty: -3.2  # a word such as "complication"
  seldom: -0.5
  seldom_beside_another: -1.2
  in_a_list: -0.2  # it is not the member nearest to the drug
  seldom_in_a_list: -3.0
  in_a_list_of_problems: -3.2  # as in "reflux, anemia, neuropathy from paclitaxel"
  refers_back: -0.6
  # The tables
  specific: 1.2
  known: 0.8
  treats: -2.8
  complication: -4.0  # as in "diabetes on insulin, complicated by neuropathy", unless the drug is known to cause it
  not_helped: -3.0  # it was switched for an event that went on, and is not known to cause it
  not_taken: -4.0  # as in "cough, not on an ACE inhibitor"
  telling: 0.6  # specific to another drug, or typical of reactions

# The same for a drug and an event that no sentence links, by the course that the note tells.
course:
  unlinked: -2.4
  specific: 1.8
  serious: 0.3  # and specific
  known: 0.8
  telling: 0.6
  seldom: -1.2
  treats: -2.0
  new: 0.7
  measured: 0.7  # a known event's value lies past its limit
  soon_after_start: 0.6
  time_passed: 1.0
  stopped: 0.8
  stopped_at_once: 0.8
  antidote: 1.6
  in_excess: 1.6  # a known event, and the drug's level is high
  explained: -1.5  # and not specific
  reversed: 0.2  # an antidote was given, and the text names no event

# The highest confidence of a pair that no sentence links, so that it ranks below those that are stated.
ceilings:
  inferred: 0.85
  bare: 0.5  # nor is the drug started, stopped, reversed or in excess: the two only share a note

# What adds to the confidence of a pair that is shown. A number is a question that was answered with yes.
support:
  past: -0.5
  class: -0.5  # it names no single drug
  result: -0.8  # a patient's harm comes before an abnormal value
  serious: 0.3
  started: 0.2
  stopped: 0.4
  named_again: 0.1
  several_events: 0.4
  3: 0.6
  4: 0.8
  5: -0.3
  7: 0.5
  8: 0.4
  9: 0.3
  10: 0.5
