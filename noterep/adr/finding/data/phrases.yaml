# Patterns over a sentence's items: its cues, drugs, events and other words. grammar.py describes the notation.

sets:
  FILL: "[BE HEDGE ADVERB CAN DEGREE to which that]"
  NOUNS: "[WORD EVENT DETERMINER DEGREE QUOTE ABNORMAL TROUBLE]"
  # Anything that does not end a link between a drug and an event.
  GAP: "[^DRUG EVENT D E BUT END]"
  NEAR: "[^DRUG EVENT D E BUT END COMMA PERSON TREAT FOR and who]"
  STILL: "[^DRUG D BUT END TREAT IMPROVE]"  # what may lie between an event and the time that it came
  ANY: "[^END]"
  SURE: ^ [^END WARNING PLAN whether]*  # the start of a sentence, while it tells what happened
  A_TEST: "[LAB TEST EXAMINED TISSUE]"
  REPORTING: "[REPORT CASE_REPORT]"
  DOSED: "[FORM NUMBER DOSE QUOTE]"
  A_DRUG: >-
    ( THAT_DRUG? [DETERMINER DOSED]{,4} ( [FORM DOSE] [of with] [DETERMINER DOSED]{,4} )? DRUG
    ( [DRUG DOSED] | OPEN [DRUG DOSED WORD COMMA TOGETHER PERIOD]{1,8} CLOSE ){,8} )
  AND: "( COMMA? [and or TOGETHER] | DASH [and or] )"

# How items are gathered into lists before a sentence is judged.
phrases:
  drugs: >-
    A_DRUG ( ( COMMA ( A_DRUG | WORD{1,2} ) ){,12} AND A_DRUG | ( COMMA A_DRUG ){2,12} | COMMA? SUCH_AS A_DRUG | (?<= FORM ) with A_DRUG
    | COMMA ( DETERMINER [WORD new]{,3} )? A_DRUG (?= [COMMA SYMBOL END] ) | is DETERMINER WORD{,2} A_DRUG (?= [that which] ) ){,4}
  nouns: NOUNS{1,8} ( HARM (?<= [WORD EVENT] . ) | [symptoms effects interaction] (?<= WORD . ) )?
  events: >-
    EVENT ( OPEN [EVENT WORD] CLOSE | ( ( AND | COMMA ) WORD )? ( AND | COMMA? [with SUCH_AS] | COMMA ) [RISE FALL THEN]? EVENT ){,12}
  # A word that stands for the last drug, or for the last event.
  that_drug: >-
    THAT_DRUG | PRONOUN (?= FILL{,4} ( [CAUSE MADE] (?! by ) | [STOP RESTART] ) )
    | (?<= [STOP TAKING START RESTART DUE_TO INTOLERANT REFUSED on from with] ) [it them]
    | (?<= INTOLERANT ) [that this these]
  that_event: >-
    THAT_EVENT (?! of ) | PRONOUN (?= FILL{,5} ( [DUE_TO ASSOCIATED IMPROVE RECUR AROSE from] | NOUNS{,3} HARM | DRUG INDUCED ) )
    | (?<= ATTRIBUTE ) PRONOUN
  # A sentence with no event that blames a drug for the last one, as under a problem's heading.
  blame_alone: >-
    ^ [DASH FILL COLON]{,5} ( [DUE_TO SETTING] | HEDGE FILL{,3} ( from | NOUNS? HARM | DRUG [INDUCED HARM] ) )
    | ^ DASH? DEGREE? SUSPECT DRUG | ^ [DASH FILL]{,4} DRUG_RELATED [OPEN COMMA COLON DASH from DUE_TO] DRUG
    | DRUG [FILL DETERMINER]{1,6} CULPRIT | CULPRIT [FILL COLON]{1,4} DRUG

# What opens a sentence that turns to another problem.
new_problem: ^ ( HASH | DASH? NOUNS{,3} EVENT NOUNS{,2} [COLON DASH] | NUMBER [SYMBOL CLOSE] ( END | NOUNS{,3} EVENT ) )

# What stands in, before or after a noun phrase that is an event although the lexicon lacks it.
unknown_events:
  trouble: TROUBLE WORD | WORD TROUBLE
  before: >-
    ( DRUG INDUCED | MADE | DRUG ANY{,4} AFFECTS | [develop developed developing experienced] | [a_case case cases] of | DRUG GAP{,4} ASSOCIATED | DRUG FILL{,3} COMMA? FILL{,3} CAUSE | ALLERGY ANY* DRUG [OPEN DASH]
    | ( [STOP INTOLERANT REFUSED] of? DRUG | DRUG FILL{,3} [STOP INTOLERANT] ) BECAUSE [it they]? ) $
  after_a_sentence_start: >-
    FILL{,3} ( [ASSOCIATED AFTER WHILE] | in [DETERMINER WORD]{,3} PERSON [TAKING on] ) [^END COMMA BUT PERSON]{,4} DRUG
  after_a_clause_start: FILL{,3} DUE_TO [DETERMINER DOSED of]{,3} DRUG | from DRUG [FORM SYMBOL]{,2} [END COMMA]

# Each marks the drugs, events or results inside its matches. It is tried on sentences with both of what it `needs`.
marks:
  high:
    needs: [LAB, RISE]
    pattern: RISE [in of NOUNS]{,3} LAB ( ( COMMA LAB ){,3} AND LAB )? | LAB [FILL START ONSET LEVEL NUMBER]{,4} RISE (?! NOUNS{,2} LAB )
  low:
    needs: [LAB, FALL]
    pattern: FALL [in of NOUNS]{,3} LAB (?! diet ) ( ( COMMA LAB ){,3} AND LAB )? | LAB [FILL START ONSET LEVEL NUMBER]{,4} FALL (?! NOUNS{,2} LAB )
  blamed:  # such a result counts even if it is only a little out of range
    needs: [LAB, DRUG]
    pattern: LAB [NUMBER FORM SYMBOL FILL COMMA of from]{1,9} [DUE_TO SETTING HEDGE from] [DETERMINER DOSED]{,2} DRUG
  abnormal:
    needs: [LAB, ABNORMAL]
    pattern: ABNORMAL [in of]? LAB | LAB [FILL ONSET]{,3} ABNORMAL
  started:
    needs: [DRUG, START RESTART SWITCH RAISE]
    pattern: >-
      ( [START RESTART RAISE] [of on with in]? | SWITCH ( from DRUG )? to ) [NOUNS DOSED PERIOD of]{,5} DRUG ( DOSED{,4} ( AND | COMMA ) DRUG ){,4}
      | DRUG [DOSED OPEN CLOSE]{,8} [BE ADVERB THEN]{,3} [START RESTART RAISE] (?! [on NOUNS]{,2} DRUG )
  stopped:  # the annotator does not follow a pronoun after "due to warfarin" or across other words
    needs: [DRUG, STOP]
    pattern: DRUG [^DRUG END NOT]{,8} [which it this] [BE ADVERB THEN]{1,3} STOP
  given:
    needs: [DRUG, TAKING]
    pattern: TAKING [NOUNS DOSED of PERIOD HARM]{,5} DRUG ( DOSED{,4} ( AND | COMMA ) DRUG ){,4} | DRUG DOSED{,6} BE? TAKING
  planned:
    needs: [DRUG, PLAN WARNING TALK]
    pattern: "[PLAN WARNING TALK] [^END BUT on]{,12} ( on? DRUG )"
  new:
    needs: [EVENT, ONSET PRESENTS AROSE]
    pattern: >-
      [ONSET PRESENTS] [NOUNS ONSET of COLON PERIOD NUMBER RISE]{,5} EVENT ( ( AND | COMMA | with | THEN ) NOUNS{,3} EVENT ){,8}
      | EVENT [BE ADVERB THEN]{,2} [developed occurred appeared ensued arose]
  lasting:
    needs: [EVENT, LASTING]
    pattern: LASTING NOUNS{,2} EVENT
  idle:  # an event that is only talked of or tested for
    needs: [EVENT, WARNING TALK TESTING will would]
    pattern: "[WARNING TALK TESTING will would] ANY* | EVENT ANY{,6} TESTING"
  explained:
    needs: [EVENT, DUE_TO ATTRIBUTE]
    pattern: EVENT [FILL COMMA OPEN COLON DASH PERSON]{,5} ( DUE_TO | ATTRIBUTE to ) (?! [^END]{,6} [DRUG THAT_DRUG PRONOUN] )
