# Patterns over a sentence's items: its cues, drugs, events and other words. grammar.py describes the notation.

sets:
  FILL: "[BE HEDGE ADVERB CAN DEGREE to which that]"
  NOUNS: "[WORD EVENT DETERMINER DEGREE QUOTE ABNORMAL TROUBLE]"
  # Anything that does not end a link between a drug and an event.
  GAP: "[^DRUG EVENT D E BUT END]"
  NEAR: "[^DRUG EVENT D E BUT END COMMA PERSON TREAT FOR and who]"
  STILL: "[^DRUG D BUT END TREAT IMPROVE]"  # what may lie between an event and the time that it came
  ANY: "[^END]"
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
    | COMMA ( DETERMINER [WORD new]{,3} )? A_DRUG (?= [COMMA SYMBOL END] ) ){,4}
  nouns: NOUNS{1,8} ( HARM (?<= [WORD EVENT] . ) | [symptoms effects interaction] (?<= WORD . ) )?
  events: >-
    EVENT ( OPEN [EVENT WORD] CLOSE | ( ( AND | COMMA ) WORD )? ( AND | COMMA? [with SUCH_AS] | COMMA ) [RISE FALL THEN]? EVENT ){,12}
  # What comes before words that name an event even if nothing else suggests it.
  before_an_event: >-
    ( DRUG INDUCED | MADE | DRUG ANY{,4} AFFECTS | [develop developed developing experienced] | [a_case case cases] of | DRUG GAP{,4} ASSOCIATED | DRUG FILL{,3} COMMA? FILL{,3} CAUSE | ALLERGY ANY* DRUG [OPEN DASH]
    | ( [STOP INTOLERANT REFUSED] of? DRUG | DRUG FILL{,3} [STOP INTOLERANT] ) BECAUSE [it they]? ) $
  # What comes after such words, at the start of a sentence and of any clause.
  after_an_event: >-
    FILL{,3} ( [ASSOCIATED AFTER WHILE] | in [DETERMINER WORD]{,3} PERSON [TAKING on] ) [^END COMMA BUT PERSON]{,4} DRUG
  blamed_on_a_drug: FILL{,3} DUE_TO [DETERMINER DOSED of]{,3} DRUG | from DRUG [FORM SYMBOL]{,2} [END COMMA]
  # A word that stands for the last drug, or for the last event.
  that_drug: >-
    THAT_DRUG | PRONOUN (?= FILL{,4} ( [CAUSE MADE] (?! by ) | [STOP RESTART] ) )
    | (?<= [STOP TAKING START RESTART DUE_TO INTOLERANT REFUSED on from] ) [it them]
    | (?<= INTOLERANT ) [that this these]
  that_event: >-
    THAT_EVENT (?! of ) | PRONOUN (?= FILL{,5} ( [DUE_TO ASSOCIATED IMPROVE RECUR AROSE from] | NOUNS{,3} HARM | DRUG INDUCED ) )
    | (?<= ATTRIBUTE ) PRONOUN | (?: ^ | (?<= ^ [DEGREE DASH] ) ) HEDGE (?= FILL{,3} ( [DUE_TO from SETTING] | DRUG [INDUCED HARM] | NOUNS? HARM ) )

# Each marks the drugs, events or results inside its matches. It is tried on sentences with both of what it `needs`.
marks:
  high:
    needs: [LAB, RISE]
    pattern: RISE [in of NOUNS]{,3} LAB ( ( COMMA LAB ){,3} AND LAB )? | LAB [FILL START ONSET LEVEL NUMBER]{,4} RISE (?! NOUNS{,2} LAB )
  low:
    needs: [LAB, FALL]
    pattern: FALL [in of NOUNS]{,3} LAB (?! diet ) ( ( COMMA LAB ){,3} AND LAB )? | LAB [FILL START ONSET LEVEL NUMBER]{,4} FALL (?! NOUNS{,2} LAB )
  abnormal:
    needs: [LAB, ABNORMAL]
    pattern: ABNORMAL [in of]? LAB | LAB [FILL ONSET]{,3} ABNORMAL
  started:
    needs: [DRUG, START RESTART SWITCH RAISE]
    pattern: >-
      ( [START RESTART RAISE] [of on with in]? | SWITCH ( from DRUG )? to ) [NOUNS DOSED PERIOD of]{,5} DRUG ( DOSED{,4} ( AND | COMMA ) DRUG ){,4}
      | DRUG [DOSED OPEN CLOSE]{,8} [BE ADVERB THEN]{,3} [START RESTART RAISE] (?! [on NOUNS]{,2} DRUG )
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
  idle:  # an event that is only talked of or tested for
    needs: [EVENT, WARNING TALK TESTING will would]
    pattern: "[WARNING TALK TESTING will would] ANY* | EVENT ANY{,6} TESTING"
  explained:
    needs: [EVENT, DUE_TO]
    pattern: EVENT [FILL COMMA OPEN]{,5} DUE_TO (?! [^END]{,6} [DRUG THAT_DRUG PRONOUN] )

# In the patterns below, D is the drug in question and E the event. DRUG and EVENT are any others.

# Whatever else the sentence says, these make it no reaction.
never:
  hypothetical:
    - ^ (?! ANY* REPORTING ) ANY* WARNING ANY{,30} E
    - WARNING NEAR{,2} E (?! GAP{,2} [AFTER DUE_TO ASSOCIATED] )
    - ^ (?! ANY* REPORTING ) ANY* TALK ANY{,10} ( [HARM CAN SUCH_AS] ANY* E | E [of with] D )
    - ^ (?! ANY* REPORTING ) ANY* ( HARM [of with] D ANY{,6} E | E [of with] D ) ANY{,12} TALK
    - E FILL{,3} WARNING
    - "[TALK risks] ANY{,12} SUCH_AS ANY* E"
    - TALK that E CAN
    - ( hold D | D [COMMA OPEN DASH]? hold ) for GAP{,3} E
    - ^ (?! ANY* REPORTING ) ANY* E WORD? [of with] D FILL{,3} TALK
    - "[prevent preventing avoid] GAP{,4} E"
    - ^ (?! ANY* REPORTING ) ANY* D [^BUT END E]{,10} CAN [ADVERB WORD PREPOSITION]{,4} [cause lead_to result_in produce make_him make_her] GAP{,3} E
    - ^ (?! ANY* REPORTING ) ANY* E [can will would may] ADVERB? [occur develop]
  denied:
    - E GAP{,5} NOT [FILL WORD]{,4} [DUE_TO ASSOCIATED from HARM to] GAP{,3} D
    - E GAP{,5} NOT FILL{,3} D INDUCED
    - NOT [FILL PERSON think believe]{1,4} ( D GAP{,4} [CAUSE MADE] | E GAP{,4} [DUE_TO from] )
    - D FILL{,3} NOT [FILL WORD]{,4} [CAUSE MADE ASSOCIATED] GAP{,3} E
    - NOT [WORD BE ADVERB of for ONSET PAST]{,3} ( D INDUCED? )? E
    - NOT FILL{,3} STOP D GAP{,6} BECAUSE GAP{,3} E
    - RELATIVE GAP{,4} E
  not taken:
    - E ANY* MISSED [of on with TAKING PERIOD]{,2} D
    - E ANY* D [MISSED ALLERGY]
    - D MISSED ANY* E
    - MISSED [of on with]? D ANY* E
    - PLAN NOT BE{,2} [START TAKING] D
    - BECAUSE D ALLERGY
    - IN_A_TEST GAP{,2} E? GAP{,3} D
  another drug:
    - SWITCH ( GAP{,2} DRUG )? GAP{,2} [to with by] D GAP{,4} BECAUSE GAP{,3} E
    - E [^AFTER END]* SWITCH ( GAP{,2} DRUG )? ADVERB? [to with by] D
    - E GAP{,5} AFTER GAP{,2} SWITCH ( DRUG? GAP{,1} from D GAP{,8} to DRUG | D from )
    - E ASSOCIATED D INDUCED EVENT
    - DRUG INDUCED E (?! GAP{,2} [DUE_TO ASSOCIATED AFTER] )

# The drug is given for the event. That overrides all but outright blame, here and elsewhere in the note.
indications:
  - D ( GAP{,5} DRUG )? [^DRUG EVENT E BUT END STOP ONSET PRESENTS REDUCE SWITCH]{,5} ( FOR | TREAT [of PAST]? ) [PAST WORD HEDGE of]{,3} E
  - "( [START TAKING RAISE RESTART CONTINUE] [on with of]? | on (?<! [REDUCE REFUSED NOT] . ) ) D [^DRUG EVENT E BUT END STOP REDUCE SWITCH INTOLERANT]{,4} BECAUSE GAP{,4} E"
  - D FILL{,3} [START TAKING RAISE RESTART] [^DRUG EVENT E BUT END STOP]{,3} BECAUSE GAP{,4} E
  - E [FILL COMMA THEN WORD NOT and PERSON]{,5} ( TREAT | [treated managed] ) (?! [STOP REDUCE] ) NEAR{,3} D
  - E ( COMMA [PREPOSITION WHILE WORD]{,4} COMMA | [FILL COMMA which] ){1,4} [treated_with managed_with] D
  - E [FILL COMMA THEN NOT and]{,4} [IMPROVE stopped] [^STOP REDUCE SWITCH DRUG END BUT]{,6} D (?! FILL{,3} [STOP REDUCE SWITCH withdrawal] )
  - IMPROVE to [WORD of ADVERB]{,4} E [AFTER with] NEAR{,2} D
  - ( IMPROVE | TREAT ) [of in from]? E [^STOP REDUCE SWITCH DRUG EVENT END BUT DUE_TO ASSOCIATED]{,4} D (?! FILL{,3} [STOP REDUCE SWITCH withdrawal] )
  - ( FOR | BECAUSE ) [PAST WORD of]{,2} E [COMMA PERSON FILL THEN PERIOD WORD of]{,6} ( [START TAKING with] on? D | D FILL{,3} [START TAKING] )
  - E GAP{,5} for which GAP{,6} D
  - E [COMMA and so]{1,2} [PERSON FILL THEN]{,5} ( [START TAKING] [on with]? D | D BE FILL{,2} [START TAKING] )
  - D FILL{,3} [IMPROVE REDUCE] E

# These weaken a link that the text does not state.
doubts:
  - E [FILL COMMA OPEN]{,5} DUE_TO [^D END]{,3} ( DRUG | [EVENT WORD THING] (?! GAP{,3} D ) )
  - E [^IMPROVE END]{,6} [AFTER WHILE] [^D END]{,3} STOP of? D (?! ANY* IMPROVE ) (?<! IMPROVE ...... )
  - E GAP{,4} BEFORE GAP{,4} D
  # The event describes who the patient is.
  - PERSON [COMMA who BE]{,3} ( with | suffering from | affected by | diagnosed [with of] ) [PAST WORD of]{,3} E (?! [DUE_TO ASSOCIATED AFTER] NEAR{,3} D (?! ANY* ONSET ) )
  - EVENT ANY* PERSON [COMMA who BE]{,3} with E
  - PERSON with E ANY* ( ONSET | PRESENTS | EVENT AROSE )
  - EVENT ANY* [in FOR] E (?! [DUE_TO ASSOCIATED] )
  - E PERSON (?<! E [he she we] )
  - FOR [PAST WORD of]{,2} E (?! [AFTER DUE_TO ASSOCIATED] NEAR{,2} D )
  - D and E [with from to on] DRUG
  - E [^D END]* ONSET NEAR{,2} EVENT [^D END]* D (?<! E and ONSET EVENT .. )

# Each kind of link, with its weight in log odds. The first that matches counts.
links:
  blamed:
    weight: 3.0
    patterns:
      - D ( AND [THING WORD] )? DASH? INDUCED [HARM WORD RISE FALL REPORTING COMMA of in]{,2} E
      - E ( OPEN GAP{,4} CLOSE )? [^DRUG EVENT D BUT END STOP START SWITCH TREAT FOR TAKING who]{,8} DUE_TO NEAR{,4} D
      - E GAP{,2} BUT? [COMMA FILL PRONOUN WORD OPEN COLON AROSE REPORTING DETERMINER as but and]{,9} HARM [of to from with ASSOCIATED] NEAR{,2} D
      - E [FILL COMMA OPEN DASH COLON]{,5} ( from ( WORD of )? | INDUCED | DUE_TO ) NEAR{,2} D
      - E [FILL COMMA OPEN DASH COLON]{,5} D [INDUCED HARM] (?! EVENT )
      - E GAP{,4} HEDGE BE? INDUCED D
      - ATTRIBUTE E [to on with] NEAR{,2} D
      - D [^DRUG EVENT E BUT END FOR and]{,8} [CAUSE MADE AFFECTS] [NEAR COMMA]{,4} PERSON? E
      - D FOR EVENT COMMA? ( which | BUT PRONOUN )? FILL{,3} [CAUSE MADE] (?<! complicated_by ) NEAR{,4} E
      - D HARM [COMMA OPEN COLON DASH FILL with of SUCH_AS]{1,4} E
      - HARM [of to from with ASSOCIATED] D [COMMA OPEN COLON DASH FILL with PERSON SUCH_AS ONSET]{1,5} E
      - ALLERGY ANY* D [OPEN DASH COLON COMMA]? ( HARM COLON? | [OPEN DASH COLON with] | [which PERSON BE ONSET]{2,4} ) E
      - ALLERGY ANY* ( D E | E [with to on] D )
      - E ( GAP{,6} D | GAP{,3} DUE_TO GAP{,2} D ) FILL{1,5} [WORD DETERMINER]? FILL{,2} CULPRIT
  acted on:
    weight: 2.0
    patterns:
      - "[STOP REDUCE INTOLERANT REFUSED] [of on with TAKING to DOSE WORD DETERMINER him]{,3} D [^DRUG EVENT E BUT END START]{,6} BECAUSE GAP{,4} E"
      - D ( FOR EVENT )? [^DRUG EVENT E END]{,8} [STOP REDUCE SWITCH INTOLERANT] ( [to with by in_favor_of] DRUG )? GAP{,5} BECAUSE GAP{,4} E
      - SWITCH from? D GAP{,2} DRUG? GAP{,3} BECAUSE GAP{,4} E
      - BECAUSE GAP{,2} E [COMMA PERSON FILL THEN]{,6} ( [STOP REDUCE SWITCH] [of from]? D | D FILL{,4} [STOP REDUCE SWITCH] )
      - ( INTOLERANT | [HARM ALLERGY] to ) D [COMMA OPEN COLON DASH with PERSON BE ONSET as]{1,4} E
      - E [on with] D [COMMA FILL PERSON THEN and so]{,5} [STOP REDUCE SWITCH]
      - tolerated D poorly GAP{,3} E
      - ( D [FILL COMMA OPEN DASH]{,3} [STOP REDUCE] GAP{,4} | [STOP REDUCE] D ) ( for | [AFTER WHILE] GAP{,2} ONSET? ) E
      - E GAP{,3} [requiring necessitating necessitated required prompting prompted CAUSE so therefore] [WORD PERSON]? ( [STOP REDUCE] of? D | D FILL{,3} [STOP REDUCE] )
      - E ANY{,8} IMPROVE GAP{,8} ( [STOP REDUCE] [of in DOSE]{,3} D | D FILL{,3} [STOP REDUCE withdrawal] )
      - IMPROVE [of in] E GAP{,5} ( [STOP REDUCE] of? D | D FILL{,3} [STOP REDUCE withdrawal] )
      - ( STOP of? D | D FILL{,3} STOP ) GAP{,6} ( E GAP{,3} IMPROVE | IMPROVE [of in] E )
      - E GAP{,4} RECUR GAP{,5} ( RESTART [of with to]? D | D FILL{,3} RESTART )
      - ( RESTART [of with to]? D | D FILL{,3} RESTART ) GAP{,6} ( E GAP{,2} RECUR | RECUR of E )
  associated:
    weight: 1.5
    patterns:
      - E [^DRUG D BUT END TREAT]{,9} ASSOCIATED NEAR{,4} D
      - D [^DRUG E BUT END]{,9} ASSOCIATED GAP{,4} E
      - "[ASSOCIATED association_of] ( D [and with] E | E [and with] D )"
      - E [^DRUG D BUT END STOP START SWITCH TREAT PERSON TAKING]{,8} DUE_TO [^D END BUT IMPROVE TREAT PERSON TAKING START COMMA]{,6} D
      - HARM [of to from with] D GAP{,6} E
      - D INDUCED? EVENT GAP{,2} [CAUSE SUCH_AS] NEAR{,2} E
      - E [in with SETTING] D HARM
      - D [^DRUG E END]{,16} MADE NEAR{,2} E
      - E [COMMA DASH COLON OPEN] GAP{,6} [suspect suspicious_for suspected] D
      - E GAP{,3} multifactorial [^END BUT D TAKING START TREAT]{,10} D
      - ^ NEAR{,3} DUE_TO D BE E
      - E [COLON COMMA DASH RIVAL FILL WORD EVENT]{,10} RIVAL D HARM
      - E GAP{,5} HARM [COMMA FILL DASH OPEN]{1,4} D
      - E ANY{,10} BUT FILL{,3} DUE_TO D
      - ( E ANY{,10} DRUG_RELATED | DRUG_RELATED E ) GAP{,4} D (?<! [START TAKING TREAT with] . )
      - ^ FORM? E [COMMA DASH COLON OPEN] HEDGE D [CLOSE SYMBOL END]
      - ALLERGY ANY* D COMMA E SYMBOL? END
      - role of D in GAP{,3} E
      - E FILL{,4} INDUCED [or WORD worsened]{,2} [AFTER WHILE] GAP{,2} D
  new on the drug:
    weight: 1.1
    patterns:
      - ( ONSET | PRESENTS ) GAP{,4} E STILL{,10} [AFTER WHILE SETTING] [^DRUG D BUT END STOP TREAT]{,10} D
      - E STILL{,4} AROSE (?! COMMA ) STILL{,8} [AFTER WHILE on with TAKING] [^DRUG D BUT END STOP TREAT]{,5} D
      - E STILL{,8} ( within NEAR{,3} PERIOD of | PERIOD [into AFTER] ) [PERSON BE START TAKING RAISE DOSE PERIOD of on with]{,4} D
      - E STILL{,4} [AFTER WHILE] [PERSON BE]{,2} ( [START RAISE] [of on with in DOSE]{,3} D | D FILL{,2} [START RAISE] )
      - "[ONSET AROSE] [^DRUG D END BUT]{,5} E NEAR{,3} [on with TAKING to] NEAR{,1} D"
      - D [^DRUG E END STOP]{,14} ONSET NEAR{,3} E
      - D [^DRUG E END STOP]{,14} E FILL{,2} [developed occurred appeared ensued arose]
      - D GAP{,6} followed_by E
      - within NEAR{,2} PERIOD of [TAKING START]? D GAP{,4} E
      - E STILL{,6} AFTER BE? SWITCH DRUG? ( GAP{,1} from DRUG GAP{,8} )? to D
  in order:
    weight: 0.5
    patterns:
      - E [^DRUG D BUT END TREAT IMPROVE COMMA]{,3} [AFTER WHILE SETTING] [^DRUG EVENT D BUT END STOP TREAT COMMA]{,4} D
      - E [^D BUT END]{,4} in [^DRUG D BUT END]{,4} PERSON [^DRUG D BUT END ONSET]{,7} [TAKING on AFTER WHILE with] NEAR{,4} D
      - "[AFTER WHILE] [^DRUG EVENT END STOP]{,5} D ( FOR EVENT )? [^DRUG EVENT D BUT END still]{,7} [BE PRESENTS SAYS SHOWED] NEAR{,2} E"
      - PERSON [BE PRESENTS] E [with on] D
      - E BE? to D
      - ^ E with NEAR{,1} D
      - PERSON who BE? [START TAKING on] D BE E
      - PERSON [TAKING on] D ( FOR EVENT )? [BE PRESENTS] E
  alongside:
    weight: -0.5
    patterns:
      - E STILL{,12} [AFTER WHILE SETTING] [^DRUG D BUT END STOP TREAT]{,8} D
      - E FILL{,2} [with by] NEAR{,1} D
      - E STILL{,6} [in of] NEAR{,2} D [treated INDUCED]
      - E BE{1,2} WORD with D
      - E [of in COLON] D
      - D [COLON OPEN DASH with]? E
      - ^ ( D and E | E and D )
      - D [^DRUG E END STOP]{,14} [PRESENTS ONSET] NEAR{,3} E
      - D ( FOR EVENT )? GAP{,4} BUT GAP{,4} E
  near:
    weight: -0.7
    patterns:
      - E ANY{,8} ( [STOP REDUCE] of? D | D FILL{,3} [STOP REDUCE] )
      - E [^D END]{,10} [TAKING on] NEAR{,1} D
      - E status_post NEAR{,3} D
      - D [^DRUG E END STOP BUT]{,6} BE NEAR{,1} E
      - D [^END E]{,14} [ONSET THEN] NEAR{,3} E
  in one sentence:
    weight: -1.0
    patterns:
      - ^ (?= ANY* CASE_REPORT )

# An event that says only "a reaction" needs to stand right beside its drug.
vague:
  - D INDUCED? E
  - E [to of from with on DUE_TO ASSOCIATED AFTER WHILE] NEAR{,2} D
  - D FILL{,3} CAUSE E
  - ( D GAP{,5} [STOP SWITCH REDUCE] GAP{,2} | [STOP REDUCE] D ) BECAUSE DETERMINER? E
  - D [COMMA BUT PERSON BE ADVERB ONSET]{2,5} E (?! DRUG )
  - E [DEGREE DETERMINER WORD of]{,4} D

# What raises or lowers a link that was found.
hints:
  hedged: E ANY{,8} HEDGE ANY{,5} D | D ANY{,5} HEDGE ANY{,5} E | HEDGE WORD? D INDUCED
  report: REPORTING
  # What follows a list of drugs is said of its last one.
  last_drug: D ( OPEN | COMMA ADVERB? STOP | COMMA? which causes )
  past: >-
    PAST [^BUT END ONSET PRESENTS now today]{,3} [D E] | [D E] GAP{,3} [in_the_past years_ago year_ago last_year as_a_child previously]
    | ALLERGY [to COLON] ANY* D
  # A drug that is withheld for an old event is not blamed for it, unless the event came while it was taken.
  precaution: BECAUSE [WORD DETERMINER PERSON]{,3} PAST [WORD of]{,2} E (?! ANY{,3} [WHILE AFTER on with DUE_TO from ASSOCIATED] NEAR{,2} [D DRUG] )

# The Naranjo questions. Each pattern is tried on the sentences that name the drug or the event, each with the next.
# The first answer that matches counts.
questions:
  2:
    needs: BEFORE
    "no":
      - E FILL{,3} AROSE? GAP{,3} BEFORE [START TAKING PERSON BE of]{,3} D
  3:
    needs: IMPROVE PERSIST stable stopped
    "no":
      - E GAP{,3} PERSIST GAP{,6} ( STOP of? D | D FILL{,3} STOP )
      - ( STOP of? D | D FILL{,3} STOP ) [^D IMPROVE]{,8} ( E GAP{,2} PERSIST | PERSIST )
    "yes":
      - ( [STOP SWITCH] [of from]? D | D [FILL THEN COMMA and]{,4} [STOP SWITCH withdrawal] | ANTIDOTE ) [^NOT PERSIST RESTART EVENT WARNING PLAN whether]{,18} IMPROVE (?<! to . )
      - IMPROVE (?<! NOT . ) GAP{,10} ( [STOP SWITCH] [of from]? D | D FILL{,3} [STOP withdrawal] | ANTIDOTE )
      - ( E | D ) ANY{,12} IMPROVE (?<! NOT . ) GAP{,6} [AFTER WHILE with on] [WORD DOSED DETERMINER its]{,2} [STOP withdrawal] (?! of? DRUG )
      - ANTIDOTE ANY{,8} E BE{,2} stopped
      - E ANY{,6} [TREAT stable] GAP{,5} STOP of? D
  4:
    needs: RESTART
    "no":
      - ( RESTART [of with to on]? D | D FILL{,3} RESTART ) [^END]{,10} NOT GAP{,3} [RECUR E]
      - NOT GAP{,2} RECUR ANY{,6} RESTART
      - negative RESTART
    "yes":
      - RESTART (?<! [PLAN NOT] . ) (?! [of with to on]? DRUG ) (?<! DRUG BE . ) [^NOT WARNING]{,14} ( RECUR | [CAUSE ONSET] GAP{,2} E )
      - RECUR (?<! NOT . ) GAP{,2} E? GAP{,6} ( RESTART (?! [of with to on]? DRUG ) | D FILL{,3} RESTART )
      - positive RESTART
  5:
    needs: DUE_TO RIVAL OTHER_CAUSES ASSOCIATED
    "yes":
      - E ( [on with] D )? [FILL COMMA OPEN BUT WORD]{,7} DUE_TO (?<! NOT . ) (?! NEAR{,4} D ) (?! HARM ) NEAR{,3} [EVENT DRUG WORD THING TEST] (?! GAP{,2} D )
      - E ANY{,8} ( RIVAL GAP{,4} D | D INDUCED? [COMMA]? RIVAL )
      - E GAP{,4} multifactorial
      - E GAP{,6} [DUE_TO ASSOCIATED] NEAR{,2} D AND [EVENT THING]
      - E GAP{,6} [DUE_TO ASSOCIATED] [EVENT THING] AND D
    "no":
      - OTHER_CAUSES ANY{,16} EXCLUDED (?<! NOT . ) (?<! NOT BE . )
      - "[NOT EXCLUDED] OTHER_CAUSES (?<! [workup serology serologies] )"
  6:
    needs: placebo
    "no":
      - NOT GAP{,5} placebo
      - placebo GAP{,4} NOT
    "yes":
      - RECUR GAP{,4} placebo | placebo GAP{,6} RECUR
  7:
    needs: LEVEL IN_RANGE supratherapeutic
    "no":
      - ( D LEVEL | LEVEL of D | ITS_LEVEL ) [FILL NUMBER WORD within in of at OPEN SYMBOL]{,6} IN_RANGE
      - IN_RANGE WORD? ( D LEVEL | LEVEL of D | ITS_LEVEL )
    "yes":
      - ( D WORD? LEVEL | LEVEL of D ) [FILL NUMBER WORD within in of at OPEN]{,6} RISE
      - RISE WORD? ( D WORD? LEVEL | LEVEL of D )
      - supratherapeutic on? D
  8:
    needs: REDUCE RAISE BY_DOSE lower
    "yes":
      - ( D GAP{,2} BY_DOSE | BY_DOSE of? D ) GAP{,3} E
      - E GAP{,4} ( BY_DOSE of? D | D GAP{,1} BY_DOSE | dose_dependent | dose_related )
      - ( REDUCE [of in DOSE]{,3} D | D [FILL DOSE]{,3} REDUCE | DOSE FILL{,2} REDUCE | REDUCE WORD? DOSE ) [^NOT PERSIST STOP]{,10} IMPROVE
      - IMPROVE (?<! NOT . ) GAP{,6} ( REDUCE [of in DOSE]{,3} D | D [FILL DOSE]{,3} REDUCE | DOSE FILL{,2} REDUCE | [REDUCE lower] WORD? DOSE )
      - E GAP{,5} [AFTER WHILE with] GAP{,2} ( RAISE [of in DOSE]{,3} D | D [FILL DOSE]{,3} RAISE | DOSE FILL{,2} RAISE )
      - ( RAISE [of in DOSE]{,3} D | D [FILL DOSE]{,3} RAISE ) GAP{,8} ( [ONSET CAUSE] E | E [worsened AROSE] )
  9:
    needs: SIMILAR PAST
    "no":
      - NOT [BE PAST]{1,3} [SIMILAR]? WORD? HARM
      - "[tolerated TAKING] D GAP{,1} PAST without | PAST tolerated D"
    "yes":
      - SIMILAR [WORD E HARM THAT_EVENT] (?<! NOT .. ) (?<! NOT ... ) ANY{,6} ( PAST | ago | earlier | before )
      - PAST (?<! NOT . ) GAP{,3} SIMILAR [WORD E HARM THAT_EVENT] GAP{,4} [D DRUG]
  10:
    needs: SHOWED EXAMINED TEST
    "yes":
      - "[EXAMINED TEST LAB] [^NOT END BUT]{,8} SHOWED [^NOT END BUT]{,8} E"
      - E GAP{,4} SHOWED [by on with] GAP{,2} [EXAMINED TEST LAB]
      - "[EXAMINED TEST] SHOWED E | E GAP{,2} [on by] [EXAMINED TEST]"

# What each circumstance adds to the log odds of a link. A pair is shown from 0.
weights:
  # The hints, and `doubts`
  hedged: -0.2
  report: 1.0
  past: 0
  last_drug: 0
  not_the_last_drug: -3.2  # unless it is known to cause the event
  precaution: -3.5
  doubt: -2.5
  # The event
  term: 0
  clinical: -0.3  # the lexicon lacks it, but it sounds like one
  guessed: -1.1  # only its place makes it one
  vague: -1.2
  empty: -2.4  # a word such as "complication"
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
  explained: -1.5  # and not specific
  reversed: 0.2  # an antidote was given, and the text names no event

# An event's sentence that goes on from a drug's start.
time_passed:
  - PERIOD [later thereafter afterward afterwards into]
  - "[within after] [NUMBER DETERMINER ADVERB WORD to DASH]{1,4} PERIOD"
  - "[thereafter afterward afterwards since_then next_day following_day next_morning following_morning subsequently]"
  - "[AFTER WHILE] DETERMINER{,2} [THAT_DRUG DOSE START FORM]"

# What adds to the confidence of a pair that is shown. A number is a question that was answered with yes.
support: {past: -0.5, class: -0.5, result: -0.8, serious: 0.3, started: 0.2, stopped: 0.4, named_again: 0.1, 3: 0.6, 4: 0.8, 5: -0.3, 7: 0.5, 8: 0.4, 9: 0.3, 10: 0.1}
