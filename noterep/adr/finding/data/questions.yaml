# The Naranjo questions. Each pattern is tried on the sentences that name the drug or the event, each with the next.
# D is the drug and E the event, as in links.yaml. A question is tried only where there is one of what it `needs`,
# and the first answer that matches counts.
questions:
  2:
    needs: BEFORE
    "no":
      - E FILL{,3} AROSE? GAP{,3} BEFORE [START TAKING PERSON BE of]{,3} D
  3:
    needs: IMPROVE PERSIST stable stopped
    "no":
      - E GAP{,5} PERSIST GAP{,6} ( STOP of? [D THAT_DRUG] | D FILL{,3} STOP ) (?! ANY* IMPROVE )
      - E GAP{,3} D GAP{,2} PERSIST GAP{,3} STOP (?! ANY* IMPROVE )
      - ( STOP of? D | D FILL{,3} STOP ) [^D IMPROVE]{,8} ( E GAP{,2} PERSIST | PERSIST ) (?! ANY* END? ANY* [IMPROVE decreasing] )
    "yes":
      - ( E | D ) ANY{,12} IMPROVE (?<! NOT . ) GAP{,6} [AFTER WHILE with on] [WORD DOSED DETERMINER its]{,2} [STOP withdrawal] (?! of? DRUG )
      - IMPROVE (?<! [NOT CAN EVENT until] . ) GAP{,10} ( [STOP SWITCH] [of from]? D | D FILL{,3} [STOP withdrawal] | ANTIDOTE )
      - E ANY{,6} [TREAT stable stopped] GAP{,5} ( STOP of? D | D FILL{,3} STOP ) (?<! TREAT STOP D )
  4:
    needs: RESTART each every whenever each_time every_time
    "no":
      - ( RESTART [of with to on]? D | D FILL{,3} RESTART ) [^END]{,10} NOT GAP{,3} [RECUR E]
      - NOT GAP{,2} RECUR ANY{,6} RESTART (?! [of with to on]? DRUG )
      - negative RESTART
    "yes":
      - RESTART (?<! [PLAN NOT to] . ) (?! [of with to on]? DRUG ) (?<! DRUG BE . ) [^NOT WARNING]{,14} ( RECUR | [CAUSE ONSET] GAP{,2} E )
      - RECUR (?<! NOT . ) GAP{,2} E? GAP{,6} ( RESTART (?! [of with to on]? DRUG ) | D FILL{,3} RESTART )
      - positive RESTART
      - E GAP{,4} ( [AFTER with] [each every] | whenever | each_time | every_time ) GAP{,3} D
      - "[whenever each_time every_time] GAP{,3} D GAP{,3} E"
  5:
    needs: DUE_TO RIVAL EXCLUDED ASSOCIATED from
    "yes":
      - E ( [on with] D )? [FILL COMMA OPEN BUT WORD]{,7} DUE_TO (?<! NOT . ) (?! NEAR{,4} D ) (?! HARM ) NEAR{,3} [EVENT DRUG WORD THING TEST] (?! GAP{,2} D )
      - E ANY{,8} ( RIVAL GAP{,4} D | D [INDUCED HARM EVENT E]? COMMA? RIVAL )
      - D [E HARM] RIVAL
      - E GAP{,5} [DUE_TO from] ( D or [DUE_TO from]? [EVENT THING WORD] | [EVENT THING] or [DUE_TO from]? D )
      - E GAP{,4} multifactorial
      - RIVAL E [DUE_TO from] D | E [^END D]{,6} RIVAL EVENT [DUE_TO from] D
      - E GAP{,6} [DUE_TO ASSOCIATED] NEAR{,2} D AND [EVENT THING]
      - E GAP{,6} [DUE_TO ASSOCIATED] [EVENT THING] AND D
    "no":
      - EVENT FILL{1,3} [excluded ruled_out]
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
      - D HARM [^END DRUG LAB]{,8} LEVEL [BE of at COLON]{,2} NUMBER
      - D [^END DRUG LAB]{,4} ( [COMMA OPEN with] RISE LEVEL | [COMMA OPEN] LEVEL BE? RISE )
  8:
    needs: REDUCE RAISE BY_DOSE lower
    "yes":
      - ( D GAP{,2} BY_DOSE | BY_DOSE of? D ) GAP{,3} E
      - E GAP{,4} ( BY_DOSE of? D | D GAP{,1} BY_DOSE | dose_dependent | dose_related )
      - IMPROVE (?<! NOT . ) GAP{,6} ( REDUCE [of in DOSE]{,3} D | D [FILL DOSE]{,3} REDUCE | DOSE FILL{,2} REDUCE | [REDUCE lower] WORD? DOSE )
      - ( REDUCE [of in DOSE]{,3} D | D [FILL DOSE]{,3} REDUCE ) [^END STOP DRUG]{,8} E [^END NOT STOP DRUG EVENT]{,4} [IMPROVE helped]
      - E GAP{,5} [AFTER WHILE with] GAP{,2} ( RAISE [of in DOSE]{,3} D | D [FILL DOSE]{,3} RAISE | DOSE FILL{,2} RAISE )
      - ( RAISE [of in DOSE]{,3} D | D [FILL DOSE]{,3} RAISE ) GAP{,8} ( [ONSET CAUSE] E | E [worsened AROSE] )
      - "[AFTER with] DETERMINER? RAISE [of in DOSE]{,3} D GAP{,6} E"
  9:
    needs: SIMILAR PAST
    "no":
      - NOT [BE PAST]{1,3} [SIMILAR]? WORD? HARM
      - "[tolerated TAKING] D GAP{,1} PAST without | PAST tolerated D"
    "yes":
      - SIMILAR [WORD E HARM THAT_EVENT] (?<! NOT .. ) (?<! NOT ... ) ANY{,6} ( PAST | ago | earlier | before )
      - PAST (?<! NOT . ) GAP{,3} SIMILAR [WORD E HARM THAT_EVENT] GAP{,4} [D DRUG]
  10:
    needs: SHOWED EXAMINED TEST TISSUE NUMBER
    "yes":
      - A_TEST [^NOT END BUT]{,8} SHOWED [^NOT END BUT]{,8} E
      - E GAP{,4} SHOWED [by on with] GAP{,2} A_TEST
      - E (?<! NOT . ) GAP{,2} [on by] [EXAMINED TEST TISSUE]
      - E to DETERMINER? NUMBER (?! PERIOD )

# These name neither the drug nor the event. They are tried on the link's sentence and the next three, until another problem begins.
nearby:
  4:
    needs: RESTART
    "no":
      - ^ [^DRUG PLAN WARNING]* RESTART [^DRUG END]{,10} ( NOT GAP{,3} [RECUR E HARM THAT_EVENT incident] | tolerated (?<! NOT . ) )
      - NOT RECUR [AFTER WHILE on with] D? BE? RESTART
    "yes":
      - ^ [^DRUG PLAN WARNING NOT]* RESTART [^DRUG NOT WARNING END]{,10} RECUR
      - RECUR (?<! NOT . ) [AFTER WHILE on with] D? BE? RESTART (?! [of with]? DRUG )
  5:
    needs: EXCLUDED NORMAL CULPRIT contributed NOT
    "yes":
      - "[EVENT THING WORD FORM] [HEDGE also] [BE ADVERB]{,3} [contributed contributing playing_a_role]"
    "no":
      - ^ [WORD DASH EVENT COMMA and]{,4} [LAB TEST EXAMINED] (?<! AT_THE_BEDSIDE ) [LAB TEST EXAMINED WORD BE ADVERB COMMA COLON and for EVENT]{,6} [EXCLUDED NORMAL] (?! for? [E D] | ANY* NUMBER )
      - ^ [WORD DASH]? TEST [SHOWED BE]? ( NORMAL | NOT [WORD of]{,2} EVENT )
  8:
    needs: DOSE RAISE REDUCE
    "yes":
      - ^ [^DRUG EVENT PLAN WARNING NOT]* ( IMPROVE | worse | worsened ) [AFTER WHILE with on at] [^DRUG EVENT END]{,3} [DOSE RAISE REDUCE BY_DOSE] (?! GAP{,2} DRUG )
  9:
    needs: SIMILAR PAST
    "yes":
      - ^ [^NOT RELATIVE]* SIMILAR [WORD E EVENT HARM THAT_EVENT] ANY{,6} ( PAST | ago | earlier | before )
      - ^ [^NOT RELATIVE]* PAST GAP{,2} SIMILAR [WORD E EVENT HARM THAT_EVENT]
      - ^ [^NOT RELATIVE D]* ( E [with on to from AFTER WHILE]{1,2} DRUG GAP{,2} [PAST ago before] | PAST [E HARM] [with on to from] DRUG )
  10:
    needs: EXAMINED TEST positive
    "yes":
      - SURE [EXAMINED TEST] [WORD of BE ADVERB COMMA]{,4} SHOWED [^NOT END BUT NORMAL EXCLUDED IMPROVE PREPOSITION]{,4} [EVENT E]
      - ( ^ | BUT ) DASH? WORD? [EXAMINED TEST] ( with WORD | [with COLON] [EVENT E] ) (?! ANY{,2} [NORMAL EXCLUDED] )
      - ^ [^NOT PLAN]* [EVENT E] [AROSE SHOWED BE]{,2} [on by] [EXAMINED TEST]
      - "[LAB TEST] [WORD BE]{,2} positive"

# The same, for up to fourteen sentences where the event is more than a symptom.
work_up:
  3:
    needs: STOP withdrawal
    "yes":  # the event may go by other words here
      - SURE ( STOP of? [D THAT_DRUG] | [D THAT_DRUG] FILL{,3} STOP ) [^NOT BUT DRUG END PLAN WARNING CAN]{,7} IMPROVE (?<! to . )
      - SURE IMPROVE (?<! [NOT CAN] . ) GAP{,5} [AFTER WHILE with on] ( STOP of? [D THAT_DRUG FORM] | [D THAT_DRUG] FILL{,3} [STOP withdrawal] )
  5:
    needs: OTHER_CAUSES
    "no":
      - OTHER_CAUSES ANY{,16} EXCLUDED (?<! NOT . ) (?<! NOT BE . )
      - "[NOT EXCLUDED] OTHER_CAUSES (?<! [workup serology serologies cultures] )"
  10:
    needs: TISSUE
    "yes":
      - TISSUE [^NOT END BUT PLAN]{,6} SHOWED (?! [NOT NORMAL] ) | ^ TISSUE [with COLON] [EVENT E]

# Questions 3 and 8, from a sentence in which the drug is withdrawn or reduced, and what follows it.
dechallenge:
  may_act: "[STOP SWITCH REDUCE withdrawal]"
  reduced: SURE ( REDUCE [of in DOSE]{,3} D | D [FILL DOSE]{,3} REDUCE | DOSE FILL{,2} REDUCE | REDUCE [WORD DETERMINER]? DOSE ) (?! of? DRUG )
  withdrawn:  # besides where the annotator says so
    - ^ ( [^DRUG NOT WARNING]* [COMMA COLON DASH BUT and so AFTER with on] )? [DETERMINER FORM PRONOUN THAT_DRUG D PERSON BE ADVERB THEN will its]{,4}
      [STOP withdrawal] (?! [THING EVENT LAB] | [^END COMMA and]{,3} DRUG )
    - ^ [^DRUG NOT WARNING]* SWITCH [to with] DRUG
  may_tell: "[IMPROVE PERSIST FALL RISE NORMAL NOT TREAT asymptomatic stopped now no_further_episodes]"
  recovered:  # up to fourteen sentences later
    - SURE ( E | THAT_EVENT ) [^NOT END BUT EVENT WARNING PLAN CAN whether]{,7} ( IMPROVE | BE ADVERB? normal )
    - SURE E [BE ADVERB]{,2} [decreasing decreased] (?! to )
    - SURE [IMPROVE normal] (?<! [NOT CAN] . ) [of in]? E
    - SURE PERSON [BE ADVERB THEN WORD]{,3} [recovered recovery asymptomatic]
    - SURE ( no_further | no_more | no_recurrent | NOT RECUR of ) E | SURE no_further_episodes
    - ANTIDOTE ANY{,8} E BE{,2} stopped | responded to? ANTIDOTE | relieved [by with] ANTIDOTE | reversed [by with] ANTIDOTE
  better:  # in the same passage, and of nothing else
    - SURE (?<! [EVENT LAB] ) (?<! [EVENT LAB] . ) (?<! [EVENT LAB] .. ) (?<! [EVENT LAB] ... ) (?<! [NOT CAN to] ) IMPROVE (?! [of in]? [EVENT LAB] | with DRUG | COMMA? BUT )
    - SURE IMPROVE (?<! [NOT CAN] . ) GAP{,4} [AFTER on with] [STOP withdrawal] (?! of? DRUG )
    - SURE E BE? now BE? [NUMBER NORMAL] | ANTIDOTE ANY{,4} [response effect]
  persisted:
    - SURE ( E | THAT_EVENT ) [BE ADVERB]{,2} PERSIST (?! ANY* [IMPROVE decreasing] )
