"""The words by which a column's name tells when it became known.

They are English, German, Spanish, French and Italian, in lower case and without accents. A word matches a whole word
of a name. A root matches inside a word too, so it must be long enough to mean nothing else.
"""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _roots(text: str) -> re.Pattern[str]:
    return re.compile("|".join(text.split()))


PHRASES = {
    "follow up": "followup",
    "followed up": "followup",
    "last contact": "followup",
    "last seen": "followup",
    "last known": "followup",
    "before discharge": "inhospital",
    "post op": "postop",
    "post operative": "postop",
    "of day": "clock",
    "t stage": "stage",
    "at risk": "atrisk",
    "person years": "pyears",
    "person time": "pyears",
    "end point": "endpoint",
    "re admission": "readmission",
    "re admit": "readmission",
    "re hospitalization": "readmission",
    "vital status": "vitalstatus",
    "estado vital": "vitalstatus",
    "statut vital": "vitalstatus",
    "stato vitale": "vitalstatus",
    "in hospital": "inhospital",
    "in hosp": "inhospital",
    "h o": "history",
    "event monitor": "holter",
    "event monitoring": "holter",
    "event recorder": "holter",
    "dead space": "ventilation",
    "5 fu": "fluorouracil",
    "los angeles": "city",
}
"""Pairs of words that mean something else together."""

DAYS = _words("time times tm tte day days dys tage zeit tiempo dias temps jours tempo giorni")
"""The units in which trials count the time to an event."""
LONG_SPANS = _words(
    "week weeks wk wks month months mo mos mths year years yr yrs duration dur length len wochen monate jahre dauer"
    " semanas meses anos duracion semaines mois annees ans duree delai settimane mesi anni durata"
)
"""The units that as often tell how long a patient has had something."""
TIME = DAYS | LONG_SPANS
FUSED_TIME = ("time", "days", "day", "months", "years", "yrs", "zeit", "dauer")
"""The words of time that are joined to others without a separator, as in `TIMECVD` and `WHFDAYS`."""
UNTIL = _words("to until till bis hasta jusqu fino")
FILLERS = _words(
    "of in the at from is had has any flag flg ind indicator yn bin n num no number count total tot d x"
    " de del di da la le el a al au zum zur"
)

FOLLOW_UP = _words("fu fup fwup follow folup lenfol lfu ltfu pyears pyrs suivi surv")
SURVIVAL = _words("os pfs dfs rfs efs dss fol atrisk")
"""These mean follow-up only alone, or with a word of time or status: `OS` is also the left eye."""
FOLLOW_UP_ROOTS = _roots(
    "followup surviv nachbeob beobachtungs nachverfolg nachsorge ue?berleb"
    " seguimiento superviv sobreviv survie sopravviv"
)
OBSERVED = _words("obs observation observed study observacion osservazione exit stop end primary secondary f s e")
"""With a word of time, these name the length of follow-up, as in `obs_days` and `ftime`."""
STAY = _words("los slos hlos stay estancia sejour degenza verweildauer liegedauer aufenthalt aufenthaltsdauer")
WARD = _words("hospital inhospital icu ccu itu vent ventilator krankenhaus uci")
"""With a word of time, these name the length of a stay."""

DEATH = _words(
    "dead died die dth dod mort expire expired alive fatal vitalstatus fstat dstat tod verstorben gestorben"
    " exitus obito muerte muerto vivo deces decede dcd vivant morte morto"
)
DEATH_ROOTS = _roots("death mortal deceas todes sterbe sterblich verstorb fallec defunc decess decedut vitalstat")
EVENT = _words(
    "event events evt outcome outcomes endpoint mace macce nace incident cens cnsr composite relapse relapsed recur"
    " recurrence readm rehosp disposition ereignis endpunkt rezidiv evento eventos desenlace reingreso recidiva"
    " evenement recidive esito"
)
EVENT_ROOTS = _roots("censor censur zensier zensur readmi rehospit wiederaufnahme")
STATUS = _words("status stat statut estado stato")
"""Alone, or with a word such as `final`, these name an outcome. `smoking_status` does not."""
AT_THE_END = _words("final last end exit discharge disch dc patient pt current")
DISCHARGE = _words("discharge discharged disch entlassung alta sortie dimissione")
DESTINATION = STATUS | _words("location destination dest to home type")

DISEASE = _words(
    "mi ami reinfarction infarct infarction stroke strk cva tia cvd chd cad ihd ascvd cv acs angina hf chf whf failure"
    " af afib arrest revasc revascularization revascularisation tvr tlr pci cabg bleed bleeding thrombosis vte"
    " restenosis hosp hospitalization hospitalisation hospitalized hospitalised aki esrd dialysis transplant"
    " progression prog metastasis recurrent complication complications infarkt schlaganfall infarto ictus infarctus avc"
)
"""What may as well be history as an outcome."""
REVASCULARIZATION = _words("pci cabg revasc revascularization revascularisation")
"""The time to one of these may be the delay of the first treatment, or the follow-up for a later one."""
AFTERWARDS = _words("inhospital postop postoperative postoperativ postprocedural subsequent future")
"""With a disease, these name an outcome."""
NUMBERS = _words("one two three five six ten twelve thirty ninety")
HORIZON_UNITS = (TIME - {"time", "times", "duration", "dur", "length", "len"}) | {"d", "m", "y"}

PRIOR = _words(
    "prior prev previous previously prevalent pre preop preoperative past recent before history hist hx pmh"
    " baseline base bl known old ever former family familial fam fh fhx father mother parent parents parental"
    " maternal paternal sibling brother sister relative relatives spouse partner child children aborted life index"
    " presenting qualifying"
    " risk score predicted pred expected estimated prob probability planned scheduled"
    " vor fruher fruherer anamnese vater mutter familie previo previa antecedente antecedentes familiar padre madre"
    " antecedent antecedents atcd pere mere pregresso pregressa precedente anamnesi familiare familiarita"
    " risiko riesgo risque rischio"
)
"""What lies in the past, happened to somebody else, or is only a forecast."""
FUSED_PRIOR = ("prev", "prior", "hist", "famil")
BASELINE_TIME = _words(
    "clock since ago last age birth born onset symptom symptoms pain delay diag diagnosis dx wait waiting entry start"
    " enrol enroll enrollment enrolment randomization admission admit arrival presentation treatment therapy"
    " prothrombin pro thrombin thromboplastin pt ptt aptt clotting coagulation door balloon needle reperfusion"
    " exercise treadmill walk walking sleep sitting screen reaction bypass cpb pump perfusion clamp crossclamp xclamp"
    " ischemic ischaemic ischemia ischaemia deceleration decel acceleration relaxation ejection transit peak qrs qt"
    " operation operative op surgery procedure fluoroscopy anesthesia anaesthesia diabetes dm disease illness"
    " smoking smoke smoked smoker pack quit drinking education school gestation gestational"
    " thrombolysis fibrinolysis lysis angiography angiogram cath catheterization ecg ekg triage rosc cpr defibrillation"
    " seit alter desde edad depuis eta"
)
"""With a word of time, these name a time that is known at baseline."""

EVENT_FREE = _words("0 no n false none alive censored survived living normal negative benign healthy control nein non")
"""The values of an outcome that cannot be its event."""
REVERSIBLE = _roots("cens alive surviv stat free")
"""In an outcome's name, these leave open whether 1 or 0 is the event."""
