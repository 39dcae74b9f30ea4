# The classes of phrases that the patterns are written in. A phrase may be in several.
# {a,b} stands for a or b, and {a,} for a or nothing. The longest phrase at a word wins, and a cue hides a term inside it.

# Blame
INDUCED: ["{induced,associated,related,mediated,provoked,triggered,precipitated,caused}"]
DUE_TO:
  - "{due,secondary,attributed,attributable,related,owing,ascribed,linked,referable,consequent,2ry,sec} to"
  - "{caused,induced,provoked,triggered,precipitated,produced,elicited,exacerbated,aggravated,worsened,potentiated,explained,brought on,made worse,unmasked} by"
  - "{result,consequence,consequences,sequela,manifestation,complication,complications,effect,effects} of"
  - "{resulting,resulted,result,results,arising,stemming} from"
  - "{because of,on account of,blamed on,2/2,2/2 to,d/t,s/t,r/t,secondary,reflects,reflect,reflecting,driven by}"
ASSOCIATED: ["{associated,association,associations,in association,coincident,concomitant,concurrent,simultaneously,coinciding,coincided,correlated,connected,in connection,temporally associated} with", "{association,relationship,link,relation} between", complicating, "in relation to"]
SETTING: ["in {the,} {setting,context} of", i/s/o, iso]
CAUSE:
  - "{cause,causes,caused,causing,induce,induces,induced,inducing,provoke,provokes,provoked,trigger,triggers,triggered,triggering,precipitate,precipitates,precipitated,precipitating,produce,produces,produced,producing,elicited}"
  - "{exacerbate,exacerbates,exacerbated,exacerbating,aggravate,aggravates,aggravated,aggravating,worsens,brought on,brings on}"
  - "{lead,leads,led,leading,contribute,contributes,contributed,contributing,giving rise,gave rise} to"
  - "{result,results,resulted,resulting,implicated} in"
  - "{explain,explains,explaining,accounts for,account for,c/b,complicated by,complicated with,responsible for,to blame for}"
  - "{cause,causes,explanation,etiology,source,culprit,causative agent,causative factor} {of,for}"
  - "{gives,give,gave,giving} {him,her,me,them}"
  - "{broke,breaks} {him,her,me} out in"
  - "{is,was,be} why"
AFFECTS: ["{affects,affecting,upsets,upset,upsetting,bothers,bothering,interferes with,interfering with} {his,her,my}"]
DRUG_RELATED: ["{drug,medication,medicine,med} {induced,related,effect,effects}", polypharmacy, iatrogenic]
MADE: ["{make,makes,made,making,left,leaves} {him,her,me,them,the patient,patient,pt} {,feel,to feel,become,get}", "{cause,causes,caused,causing} {him,her,me,them,the patient} {,to,to be,to feel,to have,to become,to get}"]
MADE_FEEL: ["{make,makes,made,making,left,leaves} {him,her,me,them,the patient,patient,pt} {,feel,to feel}", "{cause,causes,caused,causing} {him,her,me,them,the patient} {to be,to feel}"]
SUSPECT: ["{suspect,suspicious for,suspicion for,suspected,favor}"]
CULPRIT: ["{suspected agent,suspected drug,playing a role,culprits,culprit,offending agent,offending drug,causative,causative agent,etiologic agent,etiological factor,aetiological factor,implicated,to blame,responsible,cause,etiology,contributing,contributor,incriminated}"]
ATTRIBUTE: ["{attribute,attributes,attributed,attributing,relates,related,blames,blamed,ascribes,ascribed,associates}"]
BECAUSE: ["{because,because of,due to,secondary to,owing to,on account of,2/2,2/2 to,d/t,s/t,r/t,b/c,b/c of,reason :,reason for discontinuation,i/s/o,iso,given,as she,as he,as the patient,in view of,in light of,result of}", "in {the,} setting of"]
# Events that say no more than that there was a reaction.
HARM:
  - "{side,adverse,untoward,toxic,unwanted,ill} {effect,effects,affect,affects,reaction,reactions,event,events}"
  - "adverse drug {effect,effects,reaction,reactions,event,events}"
  - "{bad reaction,drug reaction,drug reactions,medication reaction,reaction,reactions,toxicity,toxicities,intoxication,poisoning,overdose,overdosage,intolerance,adr,rxn,accumulation}"
ALLERGY: ["{allergen,allergens,allergy,allergies,allergic,sensitivity,sensitivities,intolerances,drug allergy,drug allergies,medication allergies,adverse reactions}"]
INTOLERANT:
  - "{not,cannot,cant,couldnt,didnt,doesnt,unable to,not able to,inability to,not been able to,difficulty,trouble,poorly} {tolerate,tolerated,tolerating}"
  - "{intolerant,intolerant of,intolerant to,not well tolerated}"
REFUSED: ["{cannot,cant,unable to,not able to,couldnt,could not,wont,refuses to,does not} {take,use,continue}"]

# What was done with a drug
START:
  - "{start,starts,started,starting,begin,began,begun,beginning,commenced,commencing,commencement,initiate,initiated,initiating,initiation,introduced,introduction,instituted,institution}"
  - "{add,added,adding,addition,prescribed,tried,trialed,trial,placed on,put on,started on,begun on,commenced on}"
TAKING:
  - "{take,takes,taking,took,taken,receive,receives,received,receiving,given,administered,using,used,uses,undergoing,underwent,ingested,ingesting,injected,infused,applied,medicated with,got}"
  - "{treated,maintained,managed,being treated} {with,on,by}"
  - "exposed to"
STOP:
  - "{stop,stops,stopped,stopping,discontinue,discontinues,discontinued,discontinuing,discontinuation,discontinuance,hold,held,holding,on hold,withheld,withhold,withholding}"
  - "{withdrawn,withdrew,withdrawing,withdrawal of,cessation,ceased,ceasing,suspended,suspension of,interrupted,interruption,terminated,termination,quit,off,paused,abandoned,removal of,omitted,dechallenge,aborted,turned off,shut off}"
  - "{delayed,postponed,dc,dcd,dced,d/c,d/cd,d/ced,no longer on,no longer taking,no longer takes,taken off,came off,come off,went off}"
SWITCH: ["{switch,switched,rotated,switching,changed,changing,replaced,substituted,transitioned,converted}"]
REDUCE: ["{reduce,reduced,reducing,reduction,decrease,decreased,decreasing,lowered,lowering,halved,cut back,cut down,back down,backed down,back off,backed off,taper,tapered,tapering,weaned,titrated down,downtitrated,dose reduced,dose reduction,turned down}"]
RAISE: ["{increase,increased,increasing,raised,doubled,uptitrated,titrated up,escalated,escalation}"]
RESTART: ["{rechallenge,rechallenged,re-challenge,re-challenged,restart,restarted,restarting,resumed,resuming,resumption,reintroduced,reintroduction,reintroducing,re-introduction,re-introduced,reinstituted,reinstitution,reinitiated,reinitiation,readministered,readministration,re-administration,re-exposure,reexposure,re-exposed,retried,retrial,challenge,second exposure,tried again,tried it again,took it again,went back on,put back on,retrialed}"]
CONTINUE: ["{continue,continued,continuing,continuation,continues}"]
MISSED: ["{missed dose,missed doses,missed,missing,ran out,run out,running out,noncompliance,noncompliant,non-compliance,nonadherence,lack of,subtherapeutic,inadequate,insufficient,withdrawal,forgot,skipped,skipping,nonadherent,non-adherence,not taking,without,failure of,resistance,resistant,sensitive,deficiency}"]
LASTING: ["{persistent,ongoing,uncontrolled,refractory,breakthrough,worsening,recurrent}"]
EXCEPT: ["{except for,except,apart from,aside from,other than,with the exception of,but for}"]
TREAT:
  - "{fewer,less frequent}"
  - "{treat,treats,treating,to treat,control,controls,controlled,controlling,prevent,prevents,prevented,preventing,prevention,prophylaxis,prophylactically,cover,coverage}"
  - "{relieve,relieves,relieved,relief,help,helps,helped,helping,helpful,alleviated,respond,responds,responded,responding,response,responsive,unresponsive to,refractory to,effective,efficacy,ineffective,benefit,successfully,successful,remission,suppressed,corrected,reversed,reversal,cured,stable,failed}"
  - "{require,requires,required,requiring,necessitating,necessitated,needed,needing,prn,as needed,p.r.n.,p.r.n,indicated,despite,in spite of}"
FOR: [for, "{for,in} {,the} {treatment,management,therapy,control} of", "{treatment,management,therapy} of", against]

# The course of an event
ONSET:
  - "{develop,develops,developed,developing,development of,experienced,experiences,experiencing,suffered,noticed,became,becomes,becoming,exhibited,manifested,sustained,onset of,new onset,new,appearance of,occurrence of,emergence of,broke out in,broke out with,breaks out in,went into}"
  - "{began,started} {having,to have,to experience,experiencing,to develop,to feel,feeling,to notice}"
PRESENTS: ["{presents,presented,presenting,admitted,hospitalized,readmitted,calls,called,calling,came in,comes in,brought in,returned,returns} {with,for,because of}", "{found,noted} to {have,be}", "{complained,complains,complaining} of", "{p/w,c/o,woke up with,awoke with,now with,now has,chief complaint,reason for admission}"]
AROSE: ["{developed,develops,occurred,occurs,occurring,appeared,appearing,emerged,arose,arising,ensued,began,started,developing,noted,observed,seen,described,reported,diagnosed,encountered}"]
IMPROVE: ["{improve,improves,improved,improving,improvement,resolve,resolves,resolved,resolving,resolution,subsided,subsiding,disappeared,disappearance,cleared,abated,recovered,recovery,regressed,regression,remitted,normalized,normalised,normalization,healed,better,went away,gone,settled,reversed,faded,ceased,diminished}", "{returned,fell,back,decreased,returning} to {normal,baseline,the normal range}", "{were,was,became} normal {within,again}",
  "{improvements,began to recover,began to improve,normalizing,normalising,normalizes,recovering,clearing,clears,subside,lessened,eased,milder,stabilized,stabilised,dissipated,reversible with,wore off,went back to normal}",
  "{downtrending,downtrended,down-trending,down-trended}", "{trending,trended,coming,came} {down,back down,to normal,to baseline,toward normal}",
  "{at,return to,returns to,back at,back to his,back to her,returned to his,returned to her} baseline",
  "{returning,return,returns,fell} {to,into,toward,towards} {normal,near normal,the normal range}", "{more,now} {alert,awake}", "{woke up,awakened,defervesced,afebrile since,now afebrile,symptom-free}"]
PERSIST: ["{persisted,persists,persisting,unchanged,progressed,continued to worsen,continued to deteriorate}", "{no,without} {improvement,change}", "{not,didnt,hasnt,failed to,never} {improve,improved,improving,resolve,resolved,recover,recovered,get better}", "{continued,continues} to {rise,fall,drop}", no better]
RECUR: ["{recur,recurs,recurred,recurrence,reappeared,reappearance,relapsed,returned,came back,redeveloped,comes back,come back,reoccurred,reoccurrence,flared,again,reproduced}"]
RISE: ["{elevated,elevation,elevations,high,higher,raised,increase,increased,increases,increasing,rise,rises,rising,rose,risen,supratherapeutic,supra-therapeutic,prolonged,prolongation,bump,bumped,climbed,spiked,toxic,peaked,doubled,tripled,uptrending,trending up,trended up,jumped,went up,go up}"]
FALL: ["{drifted down,dipped,nadir,low,lower,decrease,decreased,decreasing,drop,dropped,dropping,fell,falling,fall in,decline,declined,declining,reduced,reduction,depressed}"]
ABNORMAL: ["{abnormal,abnormality,abnormalities,deranged,derangement,worsening,deterioration,impaired}"]

# Time
AFTER: ["{after,following,since,upon,post,subsequent to,shortly after,soon after,ever since,whenever}"]
WHILE: ["{while,whilst,during,when,under treatment with,under therapy with,in the course of,during the course of,each time,every time}"]
BEFORE: ["{before,prior to,preceded,preceding,predated,predates,predating,antedated,until}"]
THEN: ["{later,thereafter,afterward,afterwards,subsequently,then,followed by,next day,following day,next morning,following morning,since then,after which,after that,soon,shortly,within,into}"]
PERIOD: ["{minute,minutes,hour,hours,day,days,week,weeks,month,months,year,years,dose,doses,cycle,cycles,course,courses,min,mins,hrs,wk,wks,mos,yrs}"]
PAST:
  - "{history of,hx of,h/o,in the past,past,previously,previous,prior,remote,formerly,years ago,year ago,last year,as a child,in childhood,as a teenager}"
PREEXISTING: ["{preexisting,pre-existing,preexistent,pre-existent}"]
SIMILAR: ["{similar,same,identical,comparable}"]

# What keeps a sentence from being about something that happened
NOT: ["{no,no further,no further episodes,no more,no recurrent,not,never,without,w/o,nor,neither,denies,denied,unlikely,doubt,doubtful,unrelated,dont,doesnt,didnt,isnt,wasnt,hasnt,cannot,rather than,independent of,ruled out,less likely,none,low suspicion for,low suspicion of,low concern for,low probability of}"]
WARNING:
  - "{risk,risks,warned,warning,warnings,cautioned,counseled,counselled,educated,consent,consented,precautions,possibility of developing,chance of,potential for,fear of,afraid,cautious,careful,asked whether,asked if,asks whether,asks if,avoid,avoiding,avoided,contraindicated,contraindication,precluding,precludes,candidate}"
  - "{monitor,monitored,monitoring,watch,watching,look out,observe,screen,call,return} for"
  - "{rule out,r/o,evaluate for,if,unless,in case,should he,should she,should you,in the event}"
  - "{potential,possible,common,usual} {side effects,adverse effects,complications,toxicities,adverse reactions}"
TALK: ["{discussed,discussion,discussing,explained,reviewed,informed,advised,instructed,told,understands,aware,talked,went over}"]
TESTING: ["{send,sent,check,checked,ordered,pending,assessed for,inspected for}"]
CAN: ["{can,may,could,might,will,would,should,sometimes,tend to,tends to,known to}"]
PLAN: ["{will,would,shall,plan,plans,planned,recommend,recommended,consider,considering,going to,suggest,should}"]
HEDGE:
  - "{likely,possibly,probably,presumably,perhaps,maybe,may,might,could,possible,probable,presumed,suspected,suspect,suspicious,thought,felt,believed,believes,thinks,feels,question,questionable,apparently,appears,seems,seemed,concern,concerning,considered,potentially,wonder,whether,?}"
  - "{concern,concerns,concerning,suspicion} {for,about,of}"
  - "{c/f,query,suspicious for,favor,favored,prob,poss}"
  - "{cannot,cant,can not,could not} {exclude,rule out,be excluded,be ruled out}"
# The wording of a case report, where even a bare "with" suggests blame.
CASE_REPORT:
  - "{we,to,authors} {report,describe,present,discuss}"
  - "{been,is,are} {reported,described,presented}"
  - "{report,reports} of"
  - "{case report,case reports,this case,these cases,a case,cases,literature,our patient,this study}"
  - "{patients,clinicians,authors,incidence,these observations,our findings,data synthesis,case summary}"
REPORT: ["{case,cases,we conclude,we speculate,we presume,synergistic,pharmacokinetic,role,occurrence,results indicate,results suggest,findings suggest,data suggest,we suggest,we discuss,this report,this article,this paper,a report,study,studies,observations,described,mechanism,mechanisms,pathogenesis,physicians,uncommon,recognized,review of the,recipient,recipients,children,infants,women,a patient,a child,an infant,a woman,a man,the first,objective,conclusion,conclusions,rare,rarely,fatal,it is concluded}"]
RELATIVE: ["{mother,father,sister,brother,son,daughter,aunt,uncle,grandmother,grandfather,wife,husband} {had,has,developed,died,got}", family history]
# Reasons for stopping a drug that are no reaction. No pattern names them: a cue is never taken for an event.
NO_HARM: ["{cost,costs,expense,expensive,insurance,price,afford,financial,formulary,coverage,availability,shortage,pregnancy,pregnant,breastfeeding,surgery,procedure,upcoming,planned,scheduled,preference,request,age,progression,progressive disease,disease progression,inefficacy,ineffectiveness,clinical suspicion,efficacy,benefit,response,culture,cultures,results,interaction,interactions,npo,completion,completed,need,reasons,concerns,fact,difference,comfortable,good,well,fine,normal,negative,happy,calm,worse,sense,effect,effects,lot,unknown reaction,reaction unknown,stabilization,treatment failure,therapeutic failure}"]

# What a contrast agent or an antibiotic does in a test.
IN_A_TEST: ["{enhance,enhances,enhanced,enhancing,enhancement,opacification,susceptible to}"]

# Evidence
LEVEL: ["{level,levels,concentration,concentrations,trough}"]
IN_RANGE: ["{therapeutic,subtherapeutic,normal,nontoxic,non-toxic,undetectable}"]
DOSE: ["{dose,doses,dosage,dosages,dosing}"]
BY_DOSE: ["dose {dependent,related}", "{higher,high,larger,increased,increasing} {dose,doses,dosage}"]
SHOWED: ["{showed,shows,showing,revealed,reveals,revealing,confirmed,confirms,confirming,demonstrated,demonstrates,disclosed,proven,documented,consistent with,compatible with,c/w,found,notable for,significant for,positive for,demonstrating,evident,visible}"]
TISSUE: ["{,skin,punch,liver,renal,kidney,lung,muscle,bone marrow} {biopsy,biopsies}", "{histology,histopathology,pathology,immunofluorescence,autopsy,patch test,patch testing,skin test,skin testing}", "{histologic,histological,histopathologic,histopathological,pathologic} {examination,evaluation,study,findings,analysis}"]
EXAMINED: ["{telemetry,tele,endoscopy,colonoscopy,egd,ct,mri,ultrasound,imaging,scan,x-ray,radiograph,ecg,ekg,electrocardiogram,echocardiogram,eeg,emg,laboratory,labs,testing,tests}", "{,physical,neurologic,neurological} {exam,examination}"]
AT_THE_BEDSIDE: ["{,physical,neurologic,neurological} {exam,examination}"]
OTHER_CAUSES: ["{other,alternative,alternate,another} {,possible,potential,known,obvious,apparent,identifiable,likely} {cause,causes,etiology,etiologies,aetiology,aetiologies,explanation,explanations}", "other {nephrotoxins,hepatotoxins,new medications,new drugs,offending agents,triggers,precipitants}", "{workup,work-up,serologies,serology,viral markers,tests for,testing for,cultures,autoantibodies,infectious workup,serologic,serological}"]
EXCLUDED: ["{excluded,ruled out,negative,unrevealing,unremarkable,eliminated,exclusion of,excluding,ruling out,neg,no growth,ngtd,sterile,nonreactive,noncontributory}"]
NORMAL: ["{normal,wnl,clear,clean,undetectable,nl}"]
RIVAL: ["{versus,vs,vs.,multifactorial,differential,ddx,alternatively,on top of,superimposed on}"]

# Words that stand for a drug or an event named earlier
THAT_DRUG: ["{the,this,that,these,those,both,either,his,her} {,new,offending} {medication,medications,medicine,medicines,drug,drugs,med,meds,agent,agents,pill,pills}", "{the,this} {infusion,injection}"]
THAT_EVENT: ["{symptoms,symptom,the reaction,this reaction,the episode,this episode,the event,the condition,this condition,this problem,these findings,these changes,the lesions,the eruption,these effects}"]
PRONOUN: ["{it,they,them,this,these}"]

# Words that make an event of the noun phrase that they are in.
TROUBLE: ["{problem,problems,trouble,difficulty,difficulties,issues} with", "{loss,shortening,thinning,damage} of", "{damage,injury} to", "to {swell,close,itch,race,hurt,ache,fall out}"]

# Terms of the lexicon that are read as any other word.
PLAIN: [sedation]

# Parts of a drug's phrase
FORM:
  - "{oral,orally,po,p.o.,p.o,iv,i.v.,intravenous,intravenously,im,intramuscular,subcutaneous,sq,subq,topical,topically,inhaled,intrathecal,intravitreal,systemic,epidural,transdermal,ophthalmic,nasal,depot,liposomal,pegylated,recombinant}"
  - "{mg,mcg,g,gm,gram,grams,milligrams,units,unit,ml,cc,kg,meq,%,tablet,tablets,tab,tabs,capsule,capsules,pack,packs,patch,cream,ointment,drops,eye drops,drip,bolus,solution,xr,xl,er,sr,hcl,hydrochloride,sulfate,acetate,salts,alpha,alfa,beta,anesthesia,pulse,pulsed,bolus}"
  - "{daily,weekly,monthly,nightly,bid,tid,qid,qd,qhs,b.i.d.,t.i.d.,q.i.d.,q.d.,q.h.s.,b.i.d,t.i.d,twice daily,once daily,a day,per day,/day,/kg,/m2,at bedtime}"
  - "{therapy,therapies,treatment,treatments,monotherapy,regimen,regimens,use,usage,administration,infusion,infusions,injection,injections,ingestion,intake,exposure,application,instillation,combination,combined,extended-release,immediate-release,sustained-release,continuous,prophylactic,long-acting,short-acting,concomitant,concurrent,adjuvant,gtt,pca,maintenance,based,containing,medication,medications,drug,drugs,agent,agents}"
  - "{low,high,standard,single} dose"
  - "{long,short} term"
TOGETHER: ["{in combination with,combined with,together with,along with,as well as,plus,+,/,&,and/or}"]
SUCH_AS: ["{including but not limited to,including,include,includes,included,such as,namely,specifically,mainly,particularly,especially,consisting of,characterized by,characterised by,manifested by,manifested as,manifesting as,presenting as,in the form of,accompanied by,i.e.,e.g.}"]

# Grammar
DETERMINER: ["a {number,variety,range} of", "{episode,episodes,bout,bouts,symptoms,signs,sign,exacerbation,aggravation,worsening,degree} of", "{a,an,the,his,her,their,its,my,our,your,some,any,both,this,these,those,such,several,multiple,one,two,three,four,five,six,seven,eight,nine,first,second,third,few}"]
DEGREE: ["grade {1,2,3,4,i,ii,iii,iv}", "immune {mediated,related}", "{very,too,more,most,quite,somewhat,rather,really,extremely,so,bit,little,lot of,lots of,much,mild,mildly,moderate,severe,severely,significant,significantly,marked,markedly,slight,slightly,profound,serious,extreme,terrible,intolerable,persistent,ongoing,transient,recurrent,excessive,further,frequent,occasional,acute,chronic,massive,unusual,life-threatening,reversible,known,well-known,common,important,major,main,unexpected,unwanted,refractory,prolonged,rare,uncommon,fatal,recognized}"]
BE: ["{is,are,was,were,be,been,being,has,have,had,having,does,do,did,gets,get,getting,feel,feeling,remained,remains}"]
ADVERB: ["{also,now,currently,recently,still,just,only,all,partly,partially,part,least,largely,mostly,primarily,clearly,definitely,certainly,directly,immediately,promptly,rapidly,quickly,gradually,slowly,completely,eventually,finally,initially,therefore,thus,always,often,usually,commonly,frequently,occasionally,actually,temporarily,permanently,already,today,yesterday,ago,approximately,about,unfortunately,not only}"]
PERSON: ["{a patient,a child,an infant,a woman,a man,our patient,he,she,him,i,we,you,patient,patients,pt,man,woman,men,women,male,female,boy,girl,child,children,infant,infants,neonate,adult,adults,adolescent,person,individuals,subjects,recipient,recipients,lady,gentleman}"]
SAYS: ["{reports,reported,report,states,stated,says,said,notes,noted,describes,describe,endorses,mentions,present}"]
BUT: ["{but,however,although,though,whereas,except,except for,;}"]
PREPOSITION: ["{w/,status post,s/p,under,of,in,on,at,to,by,with,from,as,for,into,over,through,per,via,than,up,out,between,among,within}"]
LINKER: ["{and,or,which,who,whom,whose,that,there,where,what,how,so}"]  # these only end a noun phrase
# Shorthand for the words that patterns name.
with: [w/]
without: [w/o]
status_post: [s/p]
complicated_by: [c/b]
HASH: ["#"]
COMMA: [","]
COLON: [":", "|", "=", "->", "→", ">"]
DASH: ["-", "--"]
OPEN: ["(", "["]
CLOSE: [")", "]"]
QUOTE: ['"', "'", “, ”]
