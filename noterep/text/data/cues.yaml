# The built-in context rules. docs/annotation.md says what each list does.
# {a,b} stands for a or b, {a,} for a or nothing, and $name for any entry of that list under `define`.
# Case, accents, hyphens, apostrophes and a final 's do not matter. The longest phrase at a word wins.

define:
  not: [not, never, dont, doesnt, didnt, hasnt, havent, hadnt, isnt, arent, wasnt, werent, not yet]
  cannot: [cannot, can not, cant, could not, couldnt, unable to, not able to, difficult to, impossible to, not possible to]
  fully: ["{,entirely,completely,totally,fully,definitely,definitively,absolutely,reliably,confidently,yet}"]
  seen: ["{seen,identified,noted,present,appreciated,detected,found,observed,evident,visualized,visible,demonstrated,elicited,heard,palpated,palpable,reported,apparent,shown,isolated,suspected,endorsed,documented,confirmed,recurred,returned,occurred,developed}"]
  nobody: [no one, nobody, nothing, neither, none of, at no point, at no time]
  go: [return, come back, come, go, report, proceed]
  emergency: [ed, er, emergency room, emergency department, hospital, urgent care, a&e, triage, labor and delivery, l&d]
  sign: ["{evidence,sign,signs,symptoms,findings,features,indication,suggestion}"]
  side: ["{,maternal,paternal,older,younger,twin,biological,half,great,first degree}"]
  relative:
    - "{mother,father,mom,mum,dad,parent,parents,sister,sisters,brother,brothers,sibling,siblings,son,sons,daughter,daughters}"
    - "{grandmother,grandfather,grandma,grandpa,grandparent,grandparents,grandmothers,grandfathers,grandson,granddaughter,mgm,mgf,pgm,pgf}"
    - "{aunt,aunts,uncle,uncles,cousin,cousins,niece,nephew,relatives,family member,family members,children,twin}"
    - "{close,blood,degree,first degree,second degree} relative"  # alone it may be an adjective
    - "{wife,husband,spouse,partner,boyfriend,girlfriend,stepmother,stepfather,roommate,friend,coworker}"
  family_history: ["{family,fam,familial} {history,hx,h/o,medical history,health history,psychiatric history,cancer history}", fh, fhx, fmh, fmhx, famhx, f/h]

negated:
  # Reaches over a list.
  before:
    - "{no,without,w/o,wo,neither,nor,never,nil,none,sans,denies,denied,deny,denying,denial of}"
    - "{negative,neg,neg.,-ve,unremarkable,nonrevealing,unrevealing,noncontributory} for"
    - "{absence,resolution,lack,disappearance,clearing,resorption,interval removal,interval clearance} of"
    - "{free,clear,devoid} {of,from}"
    - "{no,no known} {history,hx} {,of}"
    - "{neg,negative} {hx,history}"
    - "{following,after,extubation and,has been} removal of"
    - "{no longer,not any,none of,nothing to suggest,nothing to indicate,nothing suggestive of}"
    - $nobody
    - "$not {,currently,really,ever,been,ever been} {have,had,has,having,experience,experienced,experiencing,develop,developed,exhibit,exhibited,exhibiting}"
    - "$not {,currently,been} {give a history of,report,reporting,endorse,endorsing,describe,mention,notice,noticed,note,see,find,appreciate,detect,identify,hear,voice,express}"
    - "$not {show,showing,reveal,revealed,demonstrate,suggest,indicate,support,represent,contain,grow,cause,require,disclose}"
    - "$not {,been} {complain of,complained of,complaining of,suffer from,suffered from,admit to,aware of,associated with,accompanied by,complicated by,diagnosed with}"
    - "$not {appear,seem,known,found,felt,thought,noted,believed} to {be,have,represent}"
    - "$not {think,believe,suspect,feel,meet criteria for,meet the criteria for,carry a diagnosis of}"
    - "$not {consistent with,suggestive of,indicative of,concerning for,suspicious for,diagnostic of,typical of,typical for,be typical for,be typical of,compatible with}"
    - "{fail,fails,failed} to {show,reveal,demonstrate,identify,detect}"
    - "{ruled out,ruled him out,ruled her out,rules out,excludes,excluded} {,for}"
    - "{pertinent,significant} negatives {,include}"
    - negatives
    - "{argues,argue,argued} against"
    - "{never,not} {seen,treated,hospitalized,admitted} for"
    - "{patient,pt} {denies,denied}"
    - "{denies,denied,no,never} {use,used}"
    - "$not {,been} {noted,reported,observed,seen,found,shown,demonstrated,endorsed,heard}"
  # Reaches to the end of one phrase.
  before_phrase:
    - "$not {,currently,been} {on,taking,take,using,use,receiving,receive,given}"
    - "{rather than,instead of}"
  # Reaches two words.
  before_words: [$not, not currently, "{never,non} {smoker,smoked,drinker,user}", "{negative,neg,absent,zero,resolved}"]
  prefix: [non, ∅, ⊘]
  after:
    - "{absent,negative,neg,denied,resolved,subsided,gone,went away,disappeared,abated,ceased,nonreactive,non reactive,undetectable,undetected,-ve}"
    - "{ruled out,excluded,has cleared,have cleared,has since cleared}"
    - "{has,have} {,since} been {removed,taken out,pulled,withdrawn,evacuated}"
    - "neg hx"
    - "{$not,no longer} {,been,currently,clearly,definitely} $seen"
    - "{$not,no longer} {a problem,an issue,a concern,a feature,recur}"
    - "$not {felt,thought,believed} to be present"
  suffix: [free]
  answer:
    - "{no,n,none,nil,never,neg,negative,absent,denies,denied,deny,false,nope,0,0/10,-ve,none known,not at all}"
    - "{none,not} {$seen,currently,today,at present,at this time}"
    - "{patient,pt} {denies,denied}"
    - "{denies,denied,no,never} {use,used}"
    - "{never,non} {smoker,smoked,drinker,user}"
    - "{nkda,nka,nkma,nonsmoker,nondrinker,never a smoker,lifelong non smoker,lifelong nonsmoker,does not smoke,does not drink}"
    - "{no,neg,negative,no known} {history,hx} {,of}"
  box: ["[ ]", "( )", "☐", "□", "◻", "❏", "○", "[_]", "[__]", "(-)", "[-]", "(neg)", "[n]", "[no]", "⊖", "❌"]

uncertain:
  before:
    - "{rule out,r/o,ruling out,to exclude,rule him out for,rule her out for,rule out for,being ruled out for,be ruled out for}"
    - "$cannot $fully {rule out,exclude,preclude,r/o}"
    - "{not,doesnt,dont,didnt,hasnt,havent} $fully {rule out,exclude,ruled out,excluded}"
    - "{differential,differentials,differential diagnosis,differential diagnoses,ddx,diff dx,considerations,possibilities} {,include,includes,including,included,is,of,would include,is broad and includes}"
    - "{evaluate,evaluated,evaluating,assess,assessed,assessing,check,checking,look,looking,test,screen,screened,screening,eval} for"
    - "{monitor,monitored,monitoring,watch,watching,observe,observed,watch out,look out,alert} {,closely,carefully} for"
    - "{risk,risks,chance,chances,likelihood} {of,for}"
    - "{side effects,complications} {such as,include,may include,can include}"
    - "{risks,possible complications,potential complications,possible side effects,potential side effects,return precautions,warning signs,precautions for,reasons to return,reasons to call,when to call,when to return,red flags}"
    - "{risk,risks} and {complications,benefits}"
    - "{to prevent,to avoid,prevention of,prophylaxis for,prophylaxis against,ppx for,protect against}"
    - "{as needed,prn,p.r.n.,p.r.n,as necessary} for"
    - "{call,return,rtc,rted,come back,come in} {,immediately,sooner,right away,promptly} for"
    - "{follow up,followup,f/u,be seen,see us,recheck,reevaluate} {sooner,earlier,urgently,right away} {for,with}"
    - "{seek care,seek attention,seek medical attention,seek medical care,seek help,call us,call back,page,notify md,notify provider} for"
    - "{differential,differential diagnosis,ddx} for"
    - "{possible,potential,likely} {causes,etiologies} {of,for}"
    - "{come back,return sooner} to {,the,our} {clinic,office} for"
    - "{warned,cautioned} {about,of,regarding}"
    - "{patient,family} {education,teaching}"
    - "{may,can,could,might} {cause,lead to,result in,develop,experience}"
  before_phrase:
    - "{possible,possibly,poss,probable,probably,prob,likely,unlikely,presumed,presumably,presumptive,perhaps,maybe,potential,potentially}"
    - "{questionable,questionably,question,query,equivocal,suspected,suspect,suspects,suspecting,doubt,doubtful,consider,considering,favor,favors,favour,favoring}"
    - "{question,possibility,suspicion,suggestion,consideration} {of,for}"
    - "{concern,concerns,concerning,worrisome,suspicious,worry,worried,equivocal,indeterminate} for"
    - "{c/f,entertain,entertaining,leaning toward,leaning towards,wonder about,wondering about}"
    - "{suspicious,suggestive} of"
    - "{raise,raises,raising,raised} {,a,the} {concern,suspicion,question,possibility} {for,of}"
    - "{working,provisional,presumptive,tentative,leading} diagnosis {,of,is}"
    - "{workup,work up,evaluation,investigation} for {possible,suspected}"
    - "{concern,concerned,worried,suspicion,possibility} that"
    - "{suggest,suggests,suggesting,suggested}"
    - "{may,might,could} {,also,well,possibly,still} {be,have,have had,have been,represent,reflect,indicate,suggest}"
    - "{appears,appear,seems,seem,thought,felt,believed,presumed,suspected} to {have,represent,reflect,be due to,be secondary to,be related to,be from}"
    - "{thought,felt,believed} to be"
    - "{unsure,uncertain,unclear,not sure,not certain,not clear,unknown} {if,whether,about,how}"
    - whether
    - "{versus,vs,vs.}"
    - "{most,more,less,not} likely"
    - "{risk factor,risk factors} for"
  prefix: [prn, p.r.n., p.r.n]
  sentence:
    - "{if,in case,in the event,unless,watch for,in the case of}"
    - "{with,for,at} {any further,any recurrent,any recurrence of,any future,any subsequent}"
    - "at the first sign of"
    - should  # only before a mention: "should fever recur"
    - "should {he,she,you,they,there,the patient,patient,any,symptoms,it,this}"
    - "{return,call,come back,rtc,report,notify,seek care,seek attention,seek medical attention,seek medical care,seek help} {,also,immediately,back,us,sooner} {for,with} {any,worsening,new,increased,increasing,persistent,signs of}"
    - "$go {,immediately,back} to {,the,the nearest,an} $emergency {for,with}"
    - "{call,notify,contact} {,the,your,our} {doctor,office,clinic,physician,md,provider,surgeon,nurse,911,us} {for,with,of,about}"
    - "{get,seek} {,medical,emergency,urgent,immediate} {help,care,attention,advice} {,immediately,at once,right away} {for,with}"
  after:
    - "{possible,probable,likely,unlikely,suspected,questionable,doubtful,equivocal,presumed,favored,considered,a possibility,a consideration,a concern,in the differential,on the differential}"
    - "{$cannot,not,isnt,wasnt,hasnt} {,be,been} $fully {ruled out,excluded}"
    - "{$cannot,not,hasnt} $fully {be,been} {ruled out,excluded}"
    - "{to,needs to,need to,has to,remains to,yet to,should,must,will} {,also,still} be {ruled out,excluded,considered}"
    - "being ruled out"
    - "{difficult,hard,impossible} to $fully {exclude,rule out}"
    - "{on the table,still on the table,still possible,still a possibility,still a concern,still a consideration,entertained,a worry,in doubt,debatable,plausible,conceivable,a thought,unconfirmed}"
    - "{may,might,could} {,also} {be present,occur,develop}"
    - "{not likely,less likely,most likely,more likely,less favored,in question,uncertain,to be determined,tbd}"
    - "{,still} {high,low,higher,lower} {on,in} {the,my,our} {differential,ddx,list}"
    - "{in,on} {my,our} differential"
  suffix: [prophylaxis, ppx, prevention, precautions, risk, screening, screen, surveillance, recognition, sign monitoring, versus, vs, vs.]
  answer:
    - "{unknown,unsure,uncertain,unclear,maybe,not sure,possibly,pending,not assessed,not asked,unable to assess}"
  box: ["(?)", "[?]", "+/-", "±"]

affirmed:
  # Ends negation and doubt.
  before:
    - "{positive,pos,+ve,significant,notable,remarkable} for"
    - "{reports,endorses,endorsed,admits,admits to,admitted to,complains of,complained of,complaining of,c/o,notes,describes,states,acknowledges}"
    - "{does,did} {have,report,endorse,admit,note,complain,show}"
    - "{not,doesnt,didnt,cannot} deny"
    - "{pertinent positives,positives,status post,s/p}"
    - "{no,without,without a,little} {doubt,question,surprise,wonder}"
    - "not {only,just,without}"
  answer:
    - "{yes,y,present,positive,pos,true,+ve,reports,endorses,admits}"
  box: ["[x]", "(x)", "☒", "☑", "✓", "✔", "■", "✅", "[✓]", "[✔]", "[*]", "[√]", "_x_", "__x__", "(+)", "[+]", "(pos)", "[y]", "[yes]", "⊕"]

family:
  before:
    - $family_history
    - "{pertinent,significant,relevant,past} $family_history"
    - "{maternal,paternal} {history,hx,side}"
    - "{in,on} {his,her,the} {family,mother side,father side}"  # also after
    - "{family,relative} {has,had,with,who,died}"
  before_words: [maternal, paternal]
  after:
    - "{,runs,run,ran} {in,on} {,the,his,her,their,my} {family,families,mother side,father side,maternal side,paternal side}"
    - "in {a,one} relative"
    - "on both sides of {the,his,her} family"

relatives: ["$side $relative", "$relative of the patient", "{his,her} {child,baby}"]

# Phrases that hold a cue or a full stop, and mean neither.
pseudo:
  - "{gram,triple,rh,coagulase,coag,false} {negative,neg}"
  - "negative {pressure,inspiratory,predictive,symptoms,thoughts,affect,balance,fluid balance,inotrope,margins}"
  - "{not,never,incompletely,partially,partly,nearly,almost,mostly,largely,hasnt,not yet} {,completely,fully,entirely} {resolved,subsided,gone}"
  - "{partial,incomplete,near,near complete,nearly complete,some,slight,until,ensure,document,confirm} {,interval} {resolution,clearing,resorption} of"
  - "{not,isnt,hasnt,wasnt} {,been} {,well,adequately,fully,much,significantly} {controlled,relieved,improved,improving,responding,responsive,tolerating,tolerated,helped,changed,worse,better,treated}"
  - "{not,doesnt,didnt} {improve,respond,tolerate,help,change,relieve,resolve,control,explain,affect,limit,stop,like,want}"
  - "{did nothing,does nothing,no longer possible,not possible,without treatment,not necessarily,not otherwise specified,whether or not,with or without,with and without,w/ and w/o,no matter,not to mention,do not resuscitate}"
  - "{as soon as,as much as,if,when,whenever,as} possible"
  - "{even if,as if}"
  - "{dr,mr,mrs,st,approx,e.g,i.e,pt,hx,h/o,etc}."
  - "{c. diff,c. difficile,e. coli,h. pylori,s. aureus}"
  - "{sugar,gluten,fat,lactose,salt,caffeine,preservative} free"
  - "{year old,yo,y/o,new,single,foster,expectant} {mother,father,grandmother,grandfather}"
  - "{he,she} {died,passed,passed away}"
  - "{problem,problems,trouble,difficulty,difficulties,issues,issue,associated,diagnosed,infection} with"
  - "{risk factor,risk factors}"
  - "{with,and,cbc,manual} differential"
  - "{return,call} for {a,an,follow up,followup,results,repeat,routine,his,her,recheck,further}"
  - "in situ"
  - "{diagnosis,diagnoses} of exclusion"
  - "$not {,to} {stop,stopped,hold,held,discontinue,discontinued,miss,missed,skip}"
  - "{seasonal,environmental,food} allergies"
  - "{cause,etiology,source,origin,significance,onset,duration} {,is,was,remains} {unknown,unclear,uncertain}"
  - "{unknown,unclear,uncertain} {cause,etiology,source,origin,significance,onset,duration}"

# Ends negation and doubt.
ends:
  - "{but,however,although,though,yet,whereas,nevertheless,nonetheless,except,excepting,excluding,aside from,apart from,other than,besides,save for,despite,in spite of}"
  - "{with the exception of,only,just,still,instead,otherwise notable,which,who,whose,so,therefore,thus,hence,then,until,now,because}"
  - "{presents,presented,presenting,admitted,comes in,came in,p/w,here for,here with,here today,is here,referred,transferred,seen for}"
  - "{started,continue,continues,continued,start,begun,prescribed,treated,underwent,recommend,will}"

grammar:
  # Ends a scope, unless it follows the cue at once, as in "not due to".
  causes:
    - "{due to,secondary to,2/2,d/t,related to,caused by,attributed to,owing to,in the setting of,in setting of,given,consistent with,compatible with,c/w}"
    - "{attributable to,because of,induced by,provoked by,triggered by,precipitated by,explained by,driven by,on the basis of,in the context of,i/s/o,iso,result of,as a result of,consequence of}"
    - "{,side,adverse} {effect,effects} {of,from}"
    - "{reaction to,related,drug related,drug induced,medication related,medication induced,iatrogenic,multifactorial}"
    - "{cause,causes,source,etiology,explanation,reason} {of,for}"
    - "{thought,felt,believed,presumed,suspected,appears,appear,seems,seem} to be {due to,secondary to,related to,from}"
  # Sets aside what follows, up to the next item of the list.
  asides:
    - "{with,w/,on,after,following,since,from,during,while,when,once,before,prior to,by,at,around,despite,contrast,regarding}"
    - "{change,changes,increase,decrease,improvement,reduction,difference,worsening,progression,relief,response,growth,enlargement,exacerbation,flare,complications} {in,of,to,from,with}"
    - "{cause,causes,source,specific diagnosis,etiology,explanation,reason,treatment,therapy,medication,medications,medicine,meds,surgery,workup,need} {of,for}"
    - "{transportation,ride,access,money,insurance,coverage,supplies,help,appointment} {to,for}"
    - "{to explain,to account for,to treat,benefits of,benefit of}"
    - "{risk,risks} and benefits of"
    - "{differential,differential diagnosis,ddx} for"
    - "{possible,potential,likely} {causes,etiologies} {of,for}"
  # An aside that follows one of `evidence` ends at one of `resumes`.
  evidence: [$sign, nothing, concern, suspicion, mention]
  resumes: [for, "{to suggest,to indicate,suggesting,indicating}", "{history,hx} of", h/o, of]
  subjects: [he, she, they, i, we, you, it, there, patient, pt, this]
  determiners: [the, his, her, their, its, my]
  verbs:
    - "{shows,showed,show,reveals,revealed,demonstrates,demonstrated,confirms,confirmed,developed,develops,takes,uses,needs,requires,required,feels,felt,noticed,says,said}"
    - "{took,experiences,experienced,suffers,received,receives,gets,got,became,becomes,began,reported,smokes,drinks,lives,returns,returned,found}"
    - "{started,continues,continued,worsened,recurred,persisted,prompted,treated,underwent,stopped,held,discontinued,restarted,resumed}"
  singular_verbs: [is, was, has, does, appears, seems, remains]
  plural_verbs: [are, were, have, appear, seem, remain]
  helping_verbs: [has since, have since, should, had, been, did, came back, returned, tested, remained, appeared, seemed, "{felt,thought,found,deemed,noted} to be"]
  # A clause that follows one of these stays in scope.
  embeds: [that, $nobody, "{if,whether}", "$not {think,believe,suspect,feel}", suspect, suspects, doubt, "{concern,concerned,worried,suspicion,possibility} that", "{unsure,uncertain,unclear,not sure,not certain,not clear,unknown} {if,whether}"]
  # Marks an item of a list as a finding in its own right, at its start or anywhere in it.
  degrees:
    - "{mild,mildly,moderate,moderately,minimal,minimally,slight,slightly,small,trace,some,occasional,marked,stable,unchanged,normal,good,positive,persistent,ongoing,known,longstanding,scattered,few}"
    - "{1,2,3,4}+"
  states: [negative, neg, absent, resolved, present, persists, persist, persisting, improving, improved, worse, better, unchanged, stable, controlled, intact, positive, normal, noted, "x {1,2,3,4,5}", "{x1,x2,x3,x4,x5}"]
  # Words that use up none of a cue's reach, and after which a line goes on.
  fillers:
    - "{a,an,any,all,both,also,very,more,most,less,much,be,being,really,currently,clinically,completely,essentially,effectively,otherwise,already,subsequently,since then,now,again,too,overtly,acutely}"
    - "{originally,initially,temporarily,permanently,later,then,eventually,finally,ultimately,briefly,promptly,immediately,abruptly,gradually,recently,therefore,to be,must be}"
    - "{having,having had,having been,acute,chronic,recent,unexplained,unusual,new,prior,previous,significant,focal,obvious,definite,gross,active,other,further,associated,known,apparent,left,right,bilateral}"
  prepositions: [in, of, to, for, on, at, by, with, from, as, per, into, about, today, now, given, here, this, overnight]
  # After a doubt, names a cause: "likely from".
  sources: [from]
  # Before "the", "his" or "her", sets aside what follows.
  about: [for, about, regarding, despite]
  # Starts a list of examples, which goes on with the sentence's cue.
  introductions: [following, including, include, includes, included, such as, "{,but} {,are,is,were} not {limited,restricted} to"]
  and: [and, "&", as well as, plus]
  or: [or, nor, and/or, versus, vs, vs.]
  # After a relative, says that what follows is theirs.
  having:
    - "{has,had,have,with,w/,died,deceased,dead,passed,passed away,expired,diagnosed,diagnosed with,dx,developed,suffers,suffered,suffering,underwent,takes,carries,alive,living,treated,history,hx,history of,hx of,h/o,s/p,positive,positive for,tested,sick,ill,affected,hospitalized,survived,succumbed,carrier}"
  # After a relative, says that they speak for the patient.
  telling:
    - "{,has,had,have} {,also} {noticed,observed,witnessed,brought,called,stated,given,been giving,tried,requested,asked,concerns,questions}"
    - "{reports,reported,report,states,says,said,notes,noted,denies,denied,deny,state,say,note,describe,describes,endorses,thinks,feels,believes,found,concerned,worried,present,at bedside}"
    - "{gave,gives,giving,administered,applied,used,uses,saw,sees,heard,brings,calls,asks,asking,wants,requests,mentions,mentioned,recalls,relates,confirms,admits,aware,informed,told,educated,counseled,updated,agrees,declines,declined,refused,understands,helps,manages,suspects,fears,wonders,checked,measured}"
  # Before a relative, says that they are company.
  accompanying: [with, w/, by, per, to, from]
  # Before a relative, gives them what came before: "gout in both of his brothers".
  within: [in, among, affecting, affects, affected]
  counts: [one, two, three, four, several, multiple, many, both, a, an]
  # Turns from a relative back to the patient.
  patient:
    - "{patient,pt,he,she,i,you,himself,herself,own,personal,personally,personal history,self,child,infant,baby}"
    - "{presents,presented,presenting,admitted,comes in,came in,p/w,here for,here with,here today,is here,referred,complains of,complaining of,c/o,seen for,denies,denied,patient denies,pt denies}"
  patient_by_name: ["{patient,pt} {,denies,denied}"]
  relative_pronouns: [who, whom]
