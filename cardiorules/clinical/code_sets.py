"""The longer lists of codes, which the entries of `concepts.py` refer to."""

from cardiorules.clinical.sources import FindingCodes

# fmt: off
DIABETES = FindingCodes(
    snomed=(
        "44054006", "46635009", "73211009", "127013003", "422034002", "368581000119106", "1551000119108",
        "1501000119109", "90781000119102", "157141000119108",
    ),
    icd10=("E08", "E09", "E10", "E11", "E12", "E13", "E14"),
    icd9=("249", "250"),
)

HYPERTENSION = FindingCodes(
    snomed=("38341003", "59621000"),
    icd10=("I10", "I11", "I12", "I13", "I15"),
    icd9=("401", "402", "403", "404", "405"),
)

MYOCARDIAL_INFARCTION = FindingCodes(
    snomed=("22298006", "57054005", "401303003", "401314000", "399211009"),
    icd10=("I21", "I22", "I252"),
    icd9=("410", "412"),
)

PCI = FindingCodes(
    snomed=("415070008",),
    icd10=("Z955", "Z9861"),
    icd9=("V4582",),
)

CABG = FindingCodes(
    snomed=("232717009", "399261000"),
    icd10=("Z951",),
    icd9=("V4581",),
)

OTHER_CARDIOVASCULAR_DISEASE = FindingCodes(
    snomed=(
        "53741008", "414545008", "413838009", "194828000", "230690007", "422504002", "432504007", "266257000",
        "84114007", "88805009", "63491006", "399957001",
    ),
    icd10=("I20", "I23", "I24", "I25", "I50", "I60", "I61", "I63", "I64", "I69", "G45", "Z8673", "I702", "I739"),
    icd9=("411", "413", "414", "428", "430", "431", "433", "434", "435", "436", "438", "4402", "4439", "V1254"),
)

BLOOD_PRESSURE_INGREDIENTS = {
    "benazepril": "18867", "captopril": "1998", "enalapril": "3827", "fosinopril": "50166", "lisinopril": "29046",
    "moexipril": "30131", "perindopril": "54552", "quinapril": "35208", "ramipril": "35296", "trandolapril": "38454",
    "azilsartan": "1091643", "candesartan": "214354", "eprosartan": "83515", "irbesartan": "83818", "losartan": "52175",
    "olmesartan": "321064", "telmisartan": "73494", "valsartan": "69749", "aliskiren": "325646", "amlodipine": "17767",
    "felodipine": "4316", "isradipine": "33910", "lercanidipine": "135056", "nicardipine": "7396", "nifedipine": "7417",
    "nisoldipine": "7435", "diltiazem": "3443", "verapamil": "11170", "hydrochlorothiazide": "5487",
    "chlorothiazide": "2396", "chlorthalidone": "2409", "chlortalidone": None, "bendroflumethiazide": None,
    "indapamide": "5764", "metolazone": "6916", "acebutolol": "149", "atenolol": "1202", "bisoprolol": "19484",
    "carvedilol": "20352", "labetalol": "6185", "metoprolol": "6918", "nadolol": "7226", "nebivolol": "31555",
    "propranolol": "8787", "clonidine": "2599", "methyldopa": "6876", "moxonidine": "30257", "doxazosin": "49276",
    "prazosin": "8629", "terazosin": "37798", "hydralazine": "5470", "minoxidil": "6984", "furosemide": "4603",
    "bumetanide": "1808", "torsemide": "38413", "spironolactone": "9997",
}
# fmt: on

BLOOD_PRESSURE_ATC_PREFIXES = ("C02A", "C02C", "C02D", "C03A", "C03B", "C03C", "C03D", "C03E", "C07", "C08", "C09")
