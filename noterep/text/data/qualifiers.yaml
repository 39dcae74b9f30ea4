# The cues of `historical`, `allergy` and `stopped`, and the words around a measured value.
# docs/annotation.md says what each list does. The patterns are those of cues.yaml.

define:
  digit: ["{0,1,2,3,4,5,6,7,8,9}"]
  year: ["19{4,5,6,7,8,9}$digit", "20{0,1,2,3}$digit"]
  month: ["{january,february,march,april,may,june,july,august,september,october,november,december}"]
  period: ["{hour,hours,hr,day,days,week,weeks,wk,month,months,mo,year,years,yr}"]
  history: [history, hx]
  stop: [stop, discontinue, deprescribe, cancel, taper off, wean off, stay off, hold, withhold, d/c, dc, pause, suspend, cease, quit, come off, get off]
  stopping: [stopping, discontinuing, holding, withholding, pausing, suspending, coming off]
  stopped: [stopped, discontinued, halted, aborted, omitted, terminated, deprescribed, cancelled, canceled, withdrew, held, withheld, d/cd, d/ced, dcd, dced, disc, paused, suspended, ceased, withdrawn, interrupted, self discontinued, weaned off, tapered off, titrated off, turned off, shut off]
  ended: [stopped, discontinued, held, withdrawn, d/cd]
  switched: ["{switched,changed,transitioned,converted,rotated,narrowed,de escalated,broadened,replaced,swapped}"]
  owing: ["{due to,because of,2/2,d/t,secondary to,owing to} {,an,his,her,a known,known}"]
  it: [which, it, this, that, these, they, them, both, the drug, the medication, the medicine, this medication, this drug]

historical:
  # Reaches over a list.
  before:
    - "{$history,h/o,pmh,pmhx,psh,pshx,phx,background,phmx} {,of,significant for,notable for,remarkable for,positive for,including,includes,is significant for,is notable for,is positive for}"
    - "{recovered,recovering} from"
    - "{survivor of,survived,years out from,months out from}"
  # Reaches over "and", but no comma.
  before_phrase:
    - "{prior,previous,prev,past,remote,distant,s/p,status post,childhood}"
    - "{used to,formerly,once had,once was,was once,was a heavy,used to be}"
  # Reaches two words.
  before_words: [former, ex, old, healed, reformed, recovering, recovered]
  suffix: [survivor, history, hx]
  # Dates its clause: what comes before it, or else what follows.
  when:
    - "{previously,in the past,in the remote past,in the distant past,remotely,at one time,at one point,long ago,long time ago,some time ago,a while ago,years back,years earlier,years prior,years before,months earlier,months prior,months back}"
    - "{year,years,yr,yrs,month,months,mo,mos,decade,decades,summers,winters} ago"
    - "last {year,summer,winter,spring,fall,autumn,$month}"
    - "{in,around,circa,from,until,early,late,mid,during a,repaired,resected,removed,diagnosed,dx,treated,done,placed} $year"
    - "$month {,of} $year"
    - "in the {1960s,1970s,1980s,1990s,2000s,2010s}"
    - "as {a toddler,a newborn,a neonate,a student,a youth,a youngster,a child,a kid,a baby,an infant,a teen,a teenager,an adolescent,a young adult,a young man,a young woman,a boy,a girl}"
    - "{in,during} {,his,her,early} {childhood,infancy,adolescence,youth,college,school,high school,grade school,teens,twenties,thirties,forties,fifties,20s,30s,40s,50s,60s}"
    - "{at age,at the age of,earlier in life,early in life,many years ago,in years past,back in,a decade earlier,decades earlier}"
    - "when {he,she,i} was {young,younger,little,a child,a kid,a baby,a teenager,in school,in college,two,three,four,five,six,seven,eight,nine,ten,eleven,twelve,thirteen,fourteen,fifteen,sixteen,seventeen,eighteen,nineteen,twenty,$digit,{1,2,3,4,5}$digit}"
    - "in the {army,navy,military,service,war,marines}"
    - "{first,second,third,last,prior,previous,earlier} {pregnancy,pregnancies}"
    - "with her {first,second,last} {child,baby,delivery}"
    - "{on,during,in,with} {a,the,his,her} {prior,previous,last,earlier} {admission,hospitalization,pregnancy}"
  # A whole answer after the mention: "Tobacco: former", "CABG (2004)".
  answer: [former, formerly, past, remote, quit, ex, previous, prior, childhood, historical, $year]
  # Places the sentence's habits in the past.
  habit_ended: [quit, quitting in, gave up, gave it up, "stopped {smoking,drinking,using,in}", sober, abstinent, in recovery]
  habits: ["{smoking,smoker,smoked,smoke,tobacco,cigarette,cigarettes,cigars,nicotine,vaping,alcohol,etoh,drinking,drinker,drank,drug,drugs,cocaine,heroin,marijuana,cannabis,methamphetamine,ivdu}"]
  # What follows is of the present, even in a section of past history.
  ends: ["{on,takes,taking,uses,using,requires,requiring,wears,controlled with,managed with,controlled on,maintained on}"]
  now:
    - "{now,current,currently,today,tonight,yesterday,this morning,presently,at present,the present,new,ongoing,worsening,still}"
    - "{presents,presenting,presented,p/w,here for,here with,comes in,complains of,complaining of,c/o}"
  # Says that the mention before it is no history, but how the present illness began.
  recent: ["since {last night,yesterday,this morning,last week}", "{for,x,over} {,the past,the last} {$digit,two,three,four,five,several,a few} {hours,days,day}"]
  # With one of these, a date tells when something began.
  cancels: ["{began,begun,started,starting,beginning,since,onset,dating,has had,has been,ever since,placed on,put on,than,compared,unchanged from}"]
  pseudo:
    - "$period {,long} {$history,h/o} {,of}"
    - "{family,fam,familial,allergy,social,natural,clinical,interval,brief,detailed,oncologic,developmental,recent,short,acute} {$history,h/o} {,of}"
    - "{neg,negative} $history"
    - "family medical $history {,of}"
    - "$history of {,the} {present,presenting,current} {illness,complaint}"
    - "history {and physical,and exam,and examination,obtained,was obtained,is obtained,per,from,provided,taken,limited}"
    - "{prior,previous} {to,exam,examination,study,studies,visit,note}"
    - "{compared,comparison,similar} {to,with} {,the} {prior,previous}"
    - "{,the,this,these} past {few,several,couple,two,three,four,five,six,$digit,12,24,48,72,$period}"
    - "{the,this} past"
    - "{year,years,month,months,week,weeks,day,days,yr,y} old"
    - "as previously"
    - "previously {healthy,well,described,noted,seen,mentioned,discussed,stated,identified,demonstrated,placed,marked}"
    - "{is,are,was,were,be,been,then,getting,got} used to"
    - "{to,not,never,should,must,will,cannot} quit"
    - "{over,for,in,during,within} the last year"
    - "{since,by} {$year,last year,childhood}"

allergy:
  before:
    - "{allergic,allergy,allergies,hypersensitive,hypersensitivity,intolerant,intolerance,intolerances,anaphylactic} {to,to both}"
    - "{allergic,anaphylactic,hypersensitivity,adverse,bad} {reaction,reactions} {to,from,with}"
    - "{anaphylaxis} {to,from,with}"
    - "{intolerant,intolerance} of"
    - "{allergies,allergy} {include,includes,including,are,is,listed as,listed to}"
    - "{nkda,allergies} {except,other than,besides,apart from,aside from}"
    - "{reaction,reactions,rxn,allergic rxn,hives,rash,angioedema} to"
    - "allergy {band,bracelet,alert,flag} {,applied,placed,on} {,for,to}"
    - "{allergy,allergies} {noted,reported,documented,listed,recorded,confirmed} {to,as,for}"
    - "{allergy,allergies} {(,-,:}"
    - "{allergy,allergies} {entered,added,verified,updated}"
    - "allergy {band,bracelet} {,on} ("
    - "$owing {allergy,intolerance} to"
    - "allergy history {,is} {significant,notable,positive} for"
  before_words: [allergic]
  suffix: ["{allergy,allergies,allergic,anaphylaxis,hypersensitivity,intolerance,intolerant}", "{allergy,allergies} {(,-,:}"]
  answer: ["{allergy,allergic,anaphylaxis,intolerance,allergic reaction,active allergy,drug allergy,true allergy}", "allergy -"]
  when: ["as {,an,a,her,his} {,drug} {allergy,allergies,intolerance}", "{to,on,is on,in,under} {,the,his,her} {allergy list,allergies,list of allergies}", "is {an,her only,his only} allergy"]
  refers: ["$owing {allergy,intolerance}", "{is,she is,he is,patient is} allergic {.,;}", "{allergic,allergy} to {it,them,this}", "{caused,causes} {anaphylaxis,an allergic reaction}"]
  # What follows is taken, even in a section of allergies.
  ends:
    - "{tolerates,tolerated,tolerating,tolerate,takes,took,taking,uses,using,receives,received,receiving,given,started,start,continue,continues,prescribed,treated with,switched to}"
    - "{can,may,able to,ok to,okay to,will} {take,use,have,give}"
    - "{is,currently,remains,now} on"
    - "{ok,okay,fine,well,no problem,no problems,no reaction} with"
  # The same of what comes before.
  ends_after: ["{tolerated,well tolerated,given,started,continued,prescribed,increased,daily,bid,tid,qid,qhs,qd,prn,po,nightly,$stopped}", "is {ok,okay,fine}"]
  pseudo:
    - "allergy {medicine,medication,medications,pill,pills,relief,shot,shots,symptoms,season,testing,tablet}"
    - "allergic {rhinitis,conjunctivitis,asthma}"
    - "{seasonal,environmental,for,for his,for her} {allergies,allergy}"
    - "{not,didnt,doesnt,cannot,cant,never,unable to} {tolerate,tolerated,tolerating}"
    - "{not,cannot,cant} take"

stopped:
  before:
    - "{$stop,$stopping,$stopped,stops,discontinues} {,taking,using}"
    - "{discontinuation,cessation,withdrawal,interruption,completion,discontinuance} of"
    - "{in place of,to replace,substituted for,went from,gave up on}"
    - "{remains,remained,stays,stayed,gtt,drip,infusion} off"
    - "{off,off of,taken off,came off,hold off on,holding off on,held off on}"
    - "{completed,finished,is off,was off,now off,ran out of,run out of,used to take,used to be on,used to use,gave up}"
    - "no longer {,is} {on,taking,takes,using,uses,needs,requires,requiring,receiving}"
    - "{$switched,switch,switching,change,changing,transition,transitioning,convert} {,him,her,the patient,over} from"
  before_words: ["[ {held,paused,on hold,discontinued,stopped,completed,expired} {,by provider} ]"]
  after:
    - $stopped
    - "{substituted with,substituted by,dropped from}"
    - "{is,currently,remains,now} on hold"
    - "{remains,remained,stays,stayed,gtt,drip,infusion} off"
    - "{course,therapy,taper} {complete,completed,finished,ended}"
    - "{inactive,no longer taking,no longer needed,no longer used,not restarted,not resumed}"
    - "{on hold,is off,was off,now off,completed,finished,is complete,ended,weaned,taken off,d/c,dc,hold,stop,discontinue}"
  suffix: [discontinuation, cessation, holiday]
  # Counts only where another drug takes its place: "warfarin was changed to apixaban", unlike "to 5 mg".
  switch: [$switched, "{switch,switching,change,changing,transition,convert,replace,replacing,swap}"]
  # What a drug can be changed to without being stopped.
  doses: ["{po,oral,orally,iv,im,sq,subq,subcutaneous,topical,daily,nightly,weekly,bid,tid,qid,qd,qhs,prn,once,twice,three times,every,other,day,as needed,at night,bedtime,morning,evening,dose,dosing,higher,lower,reduced,half,full,extended release,liquid,tablets,drip,infusion,home,scheduled,generic,form}"]
  # Is about the last drug that was named.
  refers:
    - "{stop,discontinue,hold,stopping,holding,$ended} {,taking,using} {it,them}"
    - "$it {was,were,is,are,has been,have been,had been,had to be,will be,is being,was then,was later,was subsequently,has since been} {$ended,on hold}"
    - "which {,we,i,he,she} {have,has,had,will,are going to,then,} {stop,discontinue,hold,$ended}"
    - "{no longer takes,no longer taking,no longer on,taken off,came off,off,now off,is off} {it,them}"
  ends: ["{continue,cont,continued,continuing,start,started,starting,begin,begun,began,resume,resumed,restart,restarted,add,added,give,given,gave,use,try,take,increase,increased,decrease,decreased,keep,initiate,initiated,administered,ordered}"]
  # Shortly before a cue, makes stopping only an option.
  cancels: ["{not,never,dont,didnt,wasnt,hasnt,without,avoid,against,reluctant,unwilling,refuses,refused,wants,wishes,hopes,would like,asking,unable,ever,before you,consider,considering,considered,discussed,may,might,could,whether,when to}"]
  pseudo:
    - "{stop,stopped,hold,held} {working,helping,eating,breathing,smoking,drinking,parameters,date,pressure}"
    - "{on and off,off and on,off label,wore off,wears off,wearing off,cut off,fell off,started off,start off}"
    - "{d/c,dc,d/cd,dcd,d/ced} {home,to,meds,medications,summary,plan,instructions,on,with}"
    - "{complete,finish} {the,a}"
    - "{use of,inactive metabolite,inactive ingredient,inactive ingredients}"
    - "replaced $digit"

values:
  # May stand between a measurement and its value.
  links:
    - "{:,=,-,(,),|,of,at,is,was,to,now,today,level,levels,value,count,result,reading,score,titer,ranges,ranged,ranging,still,remains,remained,has,had,been,being,only,again,then}"
    - "{about,around,approximately,approx,roughly,estimated,calculated,measured,noted,found,recorded,checked,came back,returned,showed,be,as,stable,normal,therapeutic,markedly,mildly,slightly,very,critically,severely,moderately,significantly}"
    - "{this morning,this am,yesterday,on admission,on arrival,at discharge,on presentation,at that time,in the ed,in the er,on}"
    - "{up,down,rose,risen,fell,fallen,dropped,drop,peaked,peak,nadir,increased,decreased,improved,declined,trended,climbed,went,bumped,jumped}"
  pseudo: [urine output]
  trends: [from, "{dropped,went,changed} from"]
  arrows: [to, "->", "-->", "→", "=>"]
  above: [">", ">=", "≥", greater than, over, above, more than]
  below: ["<", "<=", "≤", less than, under, below]
  high: [high, elevated, raised, supratherapeutic, supra therapeutic, toxic, prolonged]
  low: [low, subtherapeutic, sub therapeutic, depressed, reduced]
  # Before a measurement, makes its number an aim or a limit.
  targets: ["{goal,target,keep,keeping,maintain,maintaining,titrate to,titrate for,hold for,call for,aim for} {,a,an,the,his,her,of,for}"]
  # Earlier in the sentence, says that what is measured is not blood, so that no range applies.
  specimens: ["{csf,cerebrospinal,spinal fluid,lumbar puncture,urine,urinalysis,ua,u/a,pleural fluid,ascitic,peritoneal fluid,synovial,joint fluid,fetal}"]
  # After a number, says that it measures something else.
  not_values: ["{hour,hours,day,days,week,weeks,month,months,year,years,hrs,wks,yrs,mos,minute,minutes,min,times,am,pm,view,views,sets,tablet,tablets,tab,tabs,st,nd,rd,th,lead,point,ago}"]
  # Units that no range is given in. After one of these or another range's, a value is neither high nor low.
  units: ["{g,mg,mcg,ug,ng,pg,mmol,umol,µmol,nmol,pmol,meq,u,iu,miu}/{l,dl,ml}", mmol/mol, kpa]
