# How a sentence links a drug and an event. grammar.py describes the notation.
# D is the drug in question and E the event. DRUG and EVENT are any others.

# Whatever else the sentence says, these make it no reaction.
never:
  hypothetical:
    - ^ (?! ANY* REPORTING ) ANY* WARNING ANY{,30} E
    - WARNING NEAR{,2} E (?! GAP{,2} [AFTER DUE_TO ASSOCIATED] )
    - ^ (?! ANY* REPORTING ) ANY* TALK ANY{,10} ( [HARM CAN SUCH_AS] ANY* E | E [of with] D )
    - ^ (?! ANY* REPORTING ) ANY* ( HARM [of with] D ANY{,6} E | E [of with] D ) ANY{,12} TALK
    - E FILL{,3} WARNING
    - worried ANY{,3} D [will would might] GAP{,3} E
    - "[TALK risks] ANY{,12} SUCH_AS ANY* E"
    - TALK that E CAN
    - ( hold D | D [COMMA OPEN DASH]? hold ) for GAP{,3} E
    - ^ (?! ANY* REPORTING ) ANY* E WORD? [of with] D FILL{,3} TALK
    - "[prevent preventing avoid minimize] GAP{,4} E"
    - ^ (?! ANY* REPORTING ) ANY* D [^BUT END E]{,10} CAN [ADVERB WORD PREPOSITION]{,4} [cause lead_to result_in produce make_him make_her] GAP{,3} E
    - ^ (?! ANY* REPORTING ) ANY* E [can will would may] ADVERB? [occur develop]
  denied:
    - E GAP{,5} NOT [FILL WORD]{,4} [DUE_TO ASSOCIATED from HARM to] GAP{,3} D
    - E GAP{,5} NOT FILL{,3} D INDUCED
    - NOT [FILL PERSON think believe]{1,4} ( D GAP{,4} [CAUSE MADE] | E GAP{,4} [DUE_TO from HARM] )
    - D [FILL DETERMINER]{,4} NOT [FILL WORD]{,4} [CAUSE MADE ASSOCIATED] GAP{,3} E
    - NOT [WORD BE ADVERB of for ONSET PAST]{,3} ( D INDUCED? )? E
    - NOT FILL{,3} STOP D GAP{,6} BECAUSE GAP{,3} E
    - RELATIVE GAP{,4} E
    - CAUSE GAP{,2} E [relief control]
    - "[SUCH_AS PAST] ANY* ALLERGY to D COMMA E"  # a list of the patient's problems
    - NOT FILL{,4} [DUE_TO from] NEAR{,2} D ANY* E
    - ( D GAP{,2} E | E GAP{,4} D ) [^E D END]{,6} BUT [BE PRONOUN ADVERB THEN]{,3} [ruled_out excluded unlikely less_likely] SYMBOL? END
  not taken:
    - E ANY* MISSED [of on with TAKING PERIOD]{,2} D
    - E ANY* D [MISSED ALLERGY]
    - D MISSED ANY* E
    - MISSED [of on with]? D ANY* E
    - PLAN NOT BE{,2} [START TAKING] D
    - E ANY* D [COMMA which]{,2} will BE START
    - BECAUSE D ALLERGY
    - IN_A_TEST GAP{,2} E? GAP{,3} D
    - E FILL{,3} [DUE_TO from] [STOP REDUCE] of? D
    - ( STOP D | D FILL{,3} STOP ) [as since once AFTER BECAUSE] E [BE ADVERB]{,2} IMPROVE
    - E FILL{,2} [RECUR worsened] [AFTER WHILE off] [PERSON FILL]{,2} ( [STOP REDUCE] of? TAKING? D | D FILL{,3} [STOP REDUCE] )
    - ^ AFTER [STOP REDUCE] of? D [^IMPROVE END]{,6} [ONSET PRESENTS SAYS] E (?! ANY* IMPROVE )
    - D FILL{,3} STOP COMMA? [BUT and] E [RECUR RESTART] (?! ANY* RESTART )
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
  - E GAP{,10} and PERSON? BE [ADVERB THEN]? [START treated_with given] on? D
  - D FILL{,3} [IMPROVE REDUCE] E
  - E GAP{,5} which FILL{,2} [IMPROVE stopped] [AFTER with] [^STOP REDUCE SWITCH DRUG END BUT]{,5} D (?! FILL{,3} [STOP REDUCE SWITCH withdrawal] | BE )
  - E GAP{,6} [and COMMA so] FORM BE{,2} START with D
  - START E D
  - D GAP{,3} BUT PERSON? ( CONTINUE to | still ) [BE SAYS]{,2} E
  - "[response relief benefit] [with WORD to of in]{,4} E AFTER START? D"
  - E [^D END BUT PERSON]{,8} COMMA [treated_with managed_with] D (?! ANY* [ONSET AROSE] )
  # It came before the drug, or in spite of it.
  - E FILL{,3} AROSE? GAP{,3} BEFORE [START TAKING PERSON BE of]{,3} D (?! ANY* DUE_TO )
  - E FILL{,3} [relapsed progressed PERSIST] GAP{,3} [on AFTER WHILE with] [^STOP DRUG END BUT]{,2} D (?! FILL{,3} STOP )
  - "[progression disease_progression breakthrough uncontrolled] E? [on AFTER WHILE]{1,2} D"

# These weaken a link that the text does not state.
doubts:
  - E [FILL COMMA OPEN]{,5} DUE_TO [^D END]{,3} ( DRUG | [EVENT WORD THING] (?! GAP{,3} D ) )
  - E [^IMPROVE END]{,6} [AFTER WHILE] [^D END]{,3} STOP of? D (?! ANY* IMPROVE ) (?<! IMPROVE ...... )
  - E GAP{,4} BEFORE GAP{,4} D
  - PAST ANY{,12} E COMMA ADVERB? on D
  - PREEXISTING E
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
      - E GAP{,2} BUT? [COMMA FILL PRONOUN WORD OPEN COLON AROSE REPORTING DETERMINER as but and]{,9} HARM ( COMMA FILL{,3} )? [of to from with ASSOCIATED] NEAR{,2} D
      - E [FILL COMMA OPEN DASH COLON]{,5} ( from ( WORD of )? | INDUCED | DUE_TO ) NEAR{,2} D
      - E [^DRUG EVENT D BUT END STOP START SWITCH TREAT FOR TAKING IMPROVE]{,8} HEDGE FILL{,2} from NEAR{,2} D
      - E [FILL COMMA OPEN DASH COLON]{,5} D [INDUCED HARM effect effects] (?! EVENT )
      - E GAP{,4} HEDGE BE? INDUCED D
      - ATTRIBUTE E [to on with] NEAR{,2} D
      - D [^DRUG EVENT E BUT END FOR and]{,8} [CAUSE MADE AFFECTS] [NEAR COMMA]{,4} PERSON? E
      - D FOR EVENT COMMA? ( which | BUT PRONOUN )? FILL{,3} [CAUSE MADE] (?<! complicated_by ) NEAR{,4} E
      - D HARM [COMMA OPEN COLON DASH FILL with of SUCH_AS]{1,4} E
      - HARM [of to from with ASSOCIATED] D [COMMA OPEN COLON DASH FILL with PERSON SUCH_AS ONSET]{1,5} E
      - ALLERGY ANY* D [OPEN DASH COLON COMMA]? ( HARM COLON? | [OPEN DASH COLON with] | [which PERSON BE ONSET]{2,4} ) E
      - ALLERGY ANY* ( D E | E [with to on] D )
      - E ( GAP{,6} D | GAP{,3} DUE_TO GAP{,2} D ) FILL{1,5} [WORD DETERMINER]? FILL{,2} CULPRIT
      - E [^D END BUT NOT]{,8} CULPRIT [FILL COLON]{1,4} D
      - ^ E DASH? DEGREE? SUSPECT D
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
      - "[tolerating tolerated tolerates] D [^DRUG END NOT EVENT]{,4} ( EXCEPT | with only? ) E"
      - START ( him | PERSON )? on? D COMMA? BUT PERSON? [BE ONSET]{1,2} E GAP{,4} STOP
      - ( TAKING | START ) D [COMMA DASH COLON BUT]{1,2} [PERSON BE]{,2} [too too_much] E
      - ( D [FILL COMMA OPEN DASH]{,3} [STOP REDUCE] GAP{,4} | [STOP REDUCE] D ) ( for HEDGE? | [AFTER WHILE] GAP{,2} ONSET? ) E
      - STOP D GAP{,3} [AFTER WHILE] PERSON [ONSET PRESENTS BE] E
      - E GAP{,3} [requiring necessitating necessitated required prompting prompted CAUSE so therefore] [WORD PERSON]? ( [STOP REDUCE] of? D | D FILL{,3} [STOP REDUCE] )
      - E ANY{,8} IMPROVE (?! [COMMA and so]{1,2} D ) GAP{,8} ( [STOP REDUCE] [of in DOSE]{,3} D | D FILL{,3} [STOP REDUCE withdrawal] )
      - IMPROVE [of in] E GAP{,5} ( [STOP REDUCE] of? D | D FILL{,3} [STOP REDUCE withdrawal] )
      - ( STOP of? D | D FILL{,3} STOP ) GAP{,6} ( E GAP{,3} IMPROVE | IMPROVE [of in] E )
      - E GAP{,4} RECUR GAP{,5} ( RESTART [of with to]? D | D FILL{,3} RESTART )
      - ( RESTART [of with to]? D | D FILL{,3} RESTART ) GAP{,6} ( E GAP{,2} RECUR | RECUR of E )
  associated:
    weight: 1.5
    patterns:
      - E [^DRUG D BUT END TREAT]{,9} ASSOCIATED NEAR{,4} D
      - D [^DRUG E BUT END]{,9} ASSOCIATED GAP{,4} E
      - "[ASSOCIATED association_of] ( [START of]{,2} D [and with] DETERMINER? ONSET? E | DETERMINER? ONSET? E [and with] [START of]{,2} D )"
      - E [^DRUG D BUT END STOP START SWITCH TREAT PERSON TAKING]{,8} DUE_TO (?! EVENT on? D ) [^D END BUT IMPROVE TREAT PERSON TAKING START COMMA]{,6} D
      - HARM [of to from with] D GAP{,6} E
      - D INDUCED? EVENT GAP{,2} [CAUSE SUCH_AS] NEAR{,2} E
      - E [in with SETTING] D HARM
      - D [^DRUG E END]{,16} MADE NEAR{,2} E
      - E [^D END BUT]{,8} [COMMA DASH COLON OPEN] GAP{,6} SUSPECT D
      - E GAP{,3} [multifactorial differential ddx] [^END BUT D TAKING START TREAT]{,10} D
      - ^ NEAR{,3} DUE_TO D BE E
      - CAUSE E BE FILL{,2} D (?! FILL{,2} [START TAKING] )
      - E [COLON COMMA DASH RIVAL FILL WORD EVENT]{,10} RIVAL D HARM
      - E GAP{,5} HARM [COMMA FILL DASH OPEN]{1,4} D
      - E ANY{,10} BUT FILL{,3} DUE_TO D
      - ( E ANY{,10} DRUG_RELATED | DRUG_RELATED E ) GAP{,4} D (?<! [START TAKING TREAT with] . )
      - ^ [FORM HASH]? E [NUMBER FORM]{,3} [COMMA DASH COLON OPEN] DEGREE? HEDGE D [CLOSE SYMBOL END]
      - ALLERGY ANY* D COMMA E SYMBOL? END
      - role of D in GAP{,3} E
      - E FILL{,2} HEDGE BE ADVERB? [DETERMINER new]{,2} D [SYMBOL END COMMA]
      - E [FILL COMMA]{,4} from [WORD LAB THING]{1,2} with D
      - E [^D END BUT]{,8} RIVAL [^D END BUT TAKING START TREAT STOP CONTINUE]{,3} D [INDUCED HARM RIVAL]
      - E [^D END BUT]{,9} [COMMA DASH COLON] ( HEDGE FILL{,2} | consistent_with ) D [HARM INDUCED]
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
      - ( ONSET | got ) E [to of NUMBER TOGETHER DETERMINER FORM]{,5} [with on] D
      - "[each_time every_time whenever] PERSON TAKING D COMMA? PERSON? BE? E"
      - ( TAKING | START ) D [^DRUG E END STOP BUT FOR]{,6} and ( THEN | promptly | immediately ) [PERSON BE]{,2} E
      - E STILL{,6} AFTER BE? SWITCH DRUG? ( GAP{,1} from DRUG GAP{,8} )? to D
  in order:
    weight: 0.5
    patterns:
      - E [^DRUG D BUT END TREAT IMPROVE COMMA]{,3} [AFTER WHILE SETTING] [^DRUG EVENT D BUT END STOP TREAT COMMA]{,4} D
      - E [^D BUT END]{,4} in [^DRUG D BUT END]{,4} PERSON [^DRUG D BUT END ONSET]{,7} [TAKING on AFTER WHILE with] NEAR{,4} D
      - "[AFTER WHILE] [^DRUG EVENT END STOP]{,5} D ( FOR EVENT )? [^DRUG EVENT D BUT END still]{,7} [BE PRESENTS SAYS SHOWED] NEAR{,2} E"
      - ( PERSON BE | [PRESENTS SAYS] ) E [with on] ( DETERMINER? BY_DOSE of? )? D
      - E BE? to D
      - E GAP{,2} status_post PERIOD [NUMBER HASH of]{,3} D
      - E [COMMA OPEN on]{1,2} PERIOD NUMBER? [of AFTER] D
      - "[tried trialed failed] ANY* D OPEN E CLOSE"
      - ^ E with NEAR{,1} D
      - PERSON who BE? [START TAKING on] D BE E
      - PERSON [TAKING on] D ( FOR EVENT )? [BE PRESENTS] E
  alongside:
    weight: -0.5
    patterns:
      - E STILL{,12} [AFTER WHILE SETTING] [^DRUG D BUT END STOP TREAT]{,8} D
      - E FILL{,2} [with by] NEAR{,1} D
      - E COMMA HEDGE GAP{,3} with D
      - E STILL{,6} [in of] NEAR{,2} D [treated INDUCED]
      - E BE{1,2} WORD with D
      - E [of in COLON] D
      - D [COLON OPEN DASH with]? E
      - ^ ( D and E | E and D )
      - D [^DRUG E END STOP]{,14} [PRESENTS ONSET] NEAR{,3} E
      - D ( FOR EVENT )? GAP{,4} BUT GAP{,4} E
      - ( STOP D | D FILL{,3} STOP ) [COMMA COLON DASH OPEN BUT as]{1,2} [PERSON BE]{,2} E
  near:
    weight: -0.7
    patterns:
      - E ANY{,8} ( [STOP REDUCE] of? D | D FILL{,3} [STOP REDUCE] )
      - E [^D END]{,10} [TAKING on] NEAR{,1} D
      - E status_post NEAR{,3} D
      - D [^DRUG E END STOP BUT]{,6} BE NEAR{,1} E
      - D [^END E]{,14} [ONSET THEN] NEAR{,3} E
      - D [^DRUG EVENT END BUT TREAT FOR BECAUSE DUE_TO PAST PLAN NOT COMMA and WHILE SETTING]{1,6} E
      - ( STOP D | D FILL{,3} STOP ) [^DRUG EVENT END TREAT FOR PAST PLAN NOT]{1,6} E
      - E [^DRUG EVENT END BUT TREAT FOR START TAKING CONTINUE RAISE PAST PLAN NOT COMMA COLON DASH and with]{1,6} D (?! FILL{,3} [START TAKING] )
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
  switched: SWITCH ANY* BECAUSE
  of_the_disease: EVENT [COMMA OPEN]? on D [COMMA CLOSE]? [complicated_by complicated_with]
  # What follows a list of drugs is said of its last one.
  last_drug: D ( OPEN | COMMA ADVERB? STOP | COMMA? which causes )
  past: >-
    PAST [^BUT END ONSET PRESENTS now today]{,3} [D E] | [D E] GAP{,3} [in_the_past years_ago year_ago last_year as_a_child previously]
    | ALLERGY [to COLON] ANY* D
  # A drug that is withheld for an old event is not blamed for it, unless the event came while it was taken.
  precaution: BECAUSE [WORD DETERMINER PERSON]{,3} PAST [WORD of]{,2} E (?! ANY{,3} [WHILE AFTER on with DUE_TO from ASSOCIATED] NEAR{,2} [D DRUG] )
  # The drug is held for an event that something else caused.
  other_cause: D ANY{,6} ( BECAUSE | for ) E FILL{,3} [DUE_TO from] [EVENT THING] (?! GAP{,4} [D DRUG] )

# An event's sentence that goes on from a drug's start.
time_passed:
  - PERIOD [later thereafter afterward afterwards into]
  - "[within after] [NUMBER DETERMINER ADVERB WORD to DASH]{1,4} PERIOD"
  - "[thereafter afterward afterwards since_then next_day following_day next_morning following_morning subsequently]"
  - "[AFTER WHILE] DETERMINER{,2} [THAT_DRUG DOSE START FORM]"
