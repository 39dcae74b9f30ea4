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

# A later sentence that tells of the event's end. It answers question 3 if the drug was stopped before.
recovery:
  - ( E | THAT_EVENT ) [^NOT END BUT EVENT WARNING PLAN]{,7} ( IMPROVE | BE ADVERB? normal | fell | decreasing )
  - ( IMPROVE | normal ) (?<! NOT . ) [of in]? E
  - PERSON [BE ADVERB THEN WORD]{,3} [recovered recovery asymptomatic]
