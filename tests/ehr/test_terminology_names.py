"""Names of conditions, procedures and drugs, as clinicians and EHRs write them."""

import pytest

from cardiorules.clinical.terminology.site import load_terminology
from cardiorules.clinical.terminology.terms import Code, Drug, Term
from cardiorules.clinical.terminology.words import LONGEST_NAME
from tests.ehr.readings import drug_meaning, meaning

CONDITIONS = {
    "mi": """
        Acute MI | NSTEMI | Non-STEMI | anterior M.I. | Infarction, myocardial | Inferior wall infarct | ?MI
        Cannot rule out MI | MI not excluded | High-risk NSTEMI | MI without ST elevation | No diabetes. MI 2019
        MI, family history of diabetes | FH: diabetes; MI | No diabetes but MI | Mother reports patient had MI
    """,
    "past:mi": "Old MI | h/o MI | Hx of NSTEMI | s/p MI | Prior inferior MI | MI (old) | PMH: MI | MI 5 years ago",
    "past:cabg": "s/p 3v CABG | S/P CABGx3 | History of triple bypass | FH of diabetes, s/p CABG",
    "past:pci": "CAD s/p stent | CAD s/p DES to LAD | Coronary stent in place | Hx of cardiac stents",
    "prior_cvd": """
        Coronary artery disease without angina | No angina, CAD | Asthma without complications, CAD | C.A.D. | 3VD
        Ischaemic heart disease | Non-obstructive CAD | HFrEF | CHF - no edema | Congestive cardiac failure | CVA
        Mini-stroke | h/o stroke without residual deficits | Left MCA infarct | Non-traumatic subarachnoid haemorrhage
        No recurrence of stroke | Secondary prevention of stroke | Lives with daughter since stroke | FH, CAD
        Wife concerned about his heart failure | Partner violence, stroke | Intermittent claudication | PAD
        Family history of diabetes and personal history of stroke | Fem-pop bypass | Critical limb ischemia
        Ruptured berry aneurysm | Troponin-negative ACS | Pain-free claudication | Acute cardiac pulmonary edema
        Caudate hemorrhage | Infarction of medulla oblongata | Posterior inferior cerebellar artery syndrome
        Ruptured aneurysm of anterior communicating artery | Systolic failure | Mid LAD 90% lesion
        Femoropopliteal occlusive disease | Arterial insufficiency of lower extremity | Ischemic ulcer of toe
        Anterior communicating artery embolism | Intrapontine hemorrhage | Arterial leg ulcer | Thalamic syndrome
    """,
    "diabetes": """
        T2DM | DM II | NIDDM | Non-insulin-dependent diabetes | Diabetic neuropathy | History of diabetes
        Diabetes without complications | Diabetes - not on insulin | Prediabetes progressed to diabetes
        Diabetes mellitus in mother complicating pregnancy | Pre-gestational diabetes | Insulin pump status
        Hyperosmolar hyperglycemic state | Proliferative retinopathy | At risk of diabetic foot ulcer
    """,
    "hypertension": "HTN | Essential hypertension | High blood pressure | Hypertensive heart disease without CHF",
    "smoker": "Smokes 1 ppd | Tobacco use disorder | Smoker, not ready to quit | Smoker - quit attempt failed",
    "past:smoker": "Ex-smoker | Former cigarette smoker | Smoker (quit 2010) | Nicotine dependence in remission",
    "": """
        FH: myocardial infarction | Family hx diabetes, HTN, stroke | Father had MI at 50 | Mother: stroke, diabetes
        MI in father | Stroke - maternal grandmother | No known CAD | No history of MI, stroke or diabetes
        Denies angina | Diabetes: no | r/o ACS | Chest pain, MI excluded | At risk for stroke | 10-year ASCVD risk
        Screening for diabetes mellitus | Stroke prevention | Ludwig's angina | Heat stroke | CVA tenderness
        Diabetes insipidus | Pre-diabetes | History of gestational diabetes mellitus | Pulmonary arterial hypertension
        Ocular hypertension | Portal hypertension | Neurogenic claudication | Traumatic subarachnoid hemorrhage
        Heel fat pad atrophy | Ischemic colitis | Renal infarction | Non-cardiac chest pain | Transient global amnesia
        Passive smoker | Atrial fibrillation | Valvular heart disease | Iron deficiency anaemia | OSA on CPAP | GERD
        Morbid obesity (CMS/HCC) | Eisenmenger's syndrome | Isocyanate induced asthma | COVID-19 | No known problems
        Full-time employment (finding) | Long-term use of methotrexate | Renal tubular acidosis (RTA)
        Dermatomyositis (DM) | Hemiplegic migraine | Diabetes in pregnancy, gestational | Seborrheic keratoses
        Proliferative sickle cell retinopathy | Normal coronary arteries | CKD stage 3, GFR 30-59 ml/min
        Ingrown toenail | Other non-diabetic proliferative retinopathy
    """,
    "unread": """
        Unknown | Other | N/A | See notes | Unmapped code | Legacy problem list entry | Disease (disorder) | ---
        DX1234 | I21.9 | PUMP_01 | MYOINF | Heart disease | Cardiac | Open heart surgery | s/p bypass | Infarct
        Reduced ejection fraction | On insulin | Hemiplegia | Hart attack | Heart atack | Myocardal infarkt | Stoke
        Myokardinfarkt | Z.n. Herzinfarkt | KHK | Insult | Asthma, Schlaganfall | infarto agudo | Derrame cerebral
        Ictus | AVC | Insuffisance cardiaque | Diabète de type 2 | Zawał serca | Инфаркт миокарда | 心肌梗死
        Schlaganfall (disorder) | Chest pain (KHK) | Occlusion of artery | Poor circulation | XR KNEE 3 QQ
    """,
    "diabetes unread": "Diabetes und Herzinfarkt | Diabetes, heart disease",
}

PROCEDURES = {
    "pci": "PTCA | Stent to LAD | Angioplasty, coronary | Coronary angiography with stent | Drug-eluting stent",
    "cabg": "CABG x 4 | Off-pump coronary bypass | LIMA to LAD | Triple bypass | Free graft to coronary artery",
    "past:cabg": "Angiography of coronary bypass graft",
    "prior_cvd": "Left carotid endarterectomy | Heart transplant | Angioplasty of popliteal artery",
    "": """
        Coronary angiography | CT coronary calcium score | Myocardial perfusion scan | Carotid ultrasound | Lap chole
        Roux-en-Y gastric bypass | Ureteral stent placement | Smoking cessation education | Counselling of smoker
        Hospital admission (procedure) | Aortic valve replacement | CT HEAD STROKE PROTOCOL | XR KNEE 3 QQ
        Screening mammography including computer-aided detection (CAD) | Cardiac event monitor | POCT GLUCOSE
    """,
    "unread": """
        Surgery | Cardiac catheterization with stent | Valve replacement and bypass | Pontage coronarien | ACVB
        FL KORONARANGIOPLASTIE | XR guided stent
    """,
}

DRUGS = {
    "treated": """
        Norvasc 5 mg | amLODIPine (NORVASC) 5 MG tablet | LISINOPRIL-HCTZ 20-12.5 | lisinopril10mg | Toprol-XL
        eplerenone | Zofenopril | frusemide | Co-tenidone | Entresto | cloNIDine 0.1 mg/24 hr patch | water pill
        Amlodipin | Hidroclorotiazida | espironolactona | Metoprololsuccinat | périndopril | Ramipril-ratiopharm
        minoxidil 2.5 mg tablet | timolol 10 mg tablet | spironolactone for skin | aspirin + ramipril | beta blocker
    """,
    "": """
        minoxidil 5% | MINOXIDIL 5 % EX SOLN | Rogaine | Timolol maleate 0.25% | dorzolamide-timolol | Zorvex cream
        diltiazem 2% ointment | metFORMIN (GLUCOPHAGE) 500 mg tablet | Amoxicillin | Ibuprofeno | Omeprazole Teva
        Lipitor | Vitamin D3 1000 IU | potassium chloride 20 mEq | ferrous sulfate 325 (65 FE) MG | St John's wort
        aspirin 81 mg since April | alfuzosin | stanozolol | drospirenone / ethinyl estradiol | blood pressure monitor
        Zorvex (sertraline) | No known medications | CPAP supplies | D5W | Culturelle | Apple cider vinegar
        docosahexaenoic acid/epa (FISH OIL ORAL)
    """,
    "unread": """
        Zorvex 5 mg tablet | Zorvex as needed | Zorvex potassium 50 mg | Zorvex (potassium) | aspirin / Zorvex
        Unknown | tablet | Other medication | Study drug | MED123 | heart pill, aspirin | Blutdrucktablette | амлодипин
        zorvexine/potassium (ZORVEX PLUS ORAL)
    """,
}


def names_in(examples):
    return [name.strip() for name in examples.strip().replace("\n", "|").split("|")]


@pytest.fixture(scope="module")
def terminology():
    return load_terminology(None)


@pytest.mark.parametrize("expected", CONDITIONS)
def test_the_name_of_a_condition(terminology, expected):
    found = {name: meaning(terminology, Term(text=name)) for name in names_in(CONDITIONS[expected])}
    assert found == dict.fromkeys(found, expected)


@pytest.mark.parametrize("expected", PROCEDURES)
def test_the_name_of_a_procedure(terminology, expected):
    found = {name: meaning(terminology, Term(text=name), True) for name in names_in(PROCEDURES[expected])}
    assert found == dict.fromkeys(found, expected)


@pytest.mark.parametrize("expected", DRUGS)
def test_the_name_of_a_drug(terminology, expected):
    found = {name: drug_meaning(terminology, Drug((Term(text=name),))) for name in names_in(DRUGS[expected])}
    assert found == dict.fromkeys(found, expected)


def test_one_name_that_is_read_is_enough_unless_another_raises_a_doubt(terminology):
    codes = (Code("urn:local", "7", "Hay fever"),)
    assert meaning(terminology, Term(codes, "Heuschnupfen")) == ""
    assert meaning(terminology, Term(codes, "Heart trouble")) == "unread"


def test_what_is_past_the_limits_is_unread(terminology):
    padding = "asthma " * (LONGEST_NAME // 7 + 1)
    assert meaning(terminology, Term(text=padding + "stroke")) == "unread"
    assert meaning(terminology, Term(text="stroke " + padding * 1000)) == "prior_cvd unread"
    assert drug_meaning(terminology, Drug((Term(text="aspirin " * LONGEST_NAME + "ramipril"),))) == "unread"
    many_names = tuple(Code("urn:local", str(number), f"asthma {number}") for number in range(100))
    assert meaning(terminology, Term(many_names)) == "unread"
