"""The codes of diagnoses and procedures, which the entries of `concepts.py` refer to.

ICD, CPT, OPS and OPCS are covered wholly: a code that is not here is none of our concepts. Of SNOMED CT only common
codes are here, so any other is read by its name.
"""

from itertools import product

from cardiorules.clinical.sources import Codes, FindingCodes


def _each(*parts: str) -> str:
    """Every code made of one choice from each part: `_each("E10 E11", "5")` is `"E105 E115"`."""
    choices = [part.split() for part in parts]
    return " ".join("".join(chosen) for chosen in product(*choices))


_DIABETES_CATEGORIES = "E08 E09 E10 E11 E12 E13 E14"
# The body parts of ICD-10-PCS.
_CORONARY_ARTERIES = "0 1 2 3"
_ARTERIES_TO_THE_BRAIN = "G H J K L M N P Q"
_ARTERIES_TO_THE_LEGS = "C D E F H J K L M N P Q R S T U V W"

DIABETES = FindingCodes(
    snomed="""
        44054006 46635009 73211009 127013003 422034002 368581000119106 1551000119108 1501000119109 90781000119102
        157141000119108 313435000 313436004 111552007 237599002 443694000 444073006 8801005 426875007 609561005
        4855003 230572002 420422005 421750000 421893009 420279001 421326000 371087003 97331000119101
    """,
    # The second line has the WHO's codes for its complications, and then lasting use of insulin or of a pump.
    icd10=f"""
        {_DIABETES_CATEGORIES} O240 O241 O242 O243 O248 Z8631
        G590 G632 H280 H360 M142 N083 Z794 Z9641 Z4681
    """,
    icd9="249 250 3572 3620 36641 6480 V5867 V4585",
)

HYPERTENSION = FindingCodes(
    snomed="38341003 59621000 1201005 10725009 31992008 64715009 38481006 123799005 78975002 70272006 56218007",
    icd10="I10 I11 I12 I13 I15 I16 I1A I674 H3503 O10 O11",
    icd10_am="U823",
    icd9="401 402 403 404 405 36211 4372 6420 6421 6422 6427",
)

SMOKER = FindingCodes(
    snomed="""
        449868002 428041000124106 428071000124103 428061000124105 77176002 65568007 230059006 230060001 230062009
        230063004 230064005 230065006 266920004 160603005 160604004 160605003 160606002 56578002 56771006 59978006
        82302008 89765005 110483000
    """,
    loinc="LA18976-3 LA18977-1 LA18979-7 LA18981-3 LA18982-1",
    icd10="F17 Z720 O9933",
    icd9="3051 6490",
    past=Codes(
        snomed="8517006 281018007 160617001 266921000 266922007 266923002 266924008 266925009 702975009",
        loinc="LA15920-4",
        icd10="Z87891 F17201 F17211 F17291",
        icd10_am="Z8643",
        icd9="V1582",
    ),
    excepted=Codes(icd10="F1722"),  # Chewing tobacco.
)

NON_SMOKER = Codes(snomed="266919005 8392000 160618006 702979003", loinc="LA18978-9")

MYOCARDIAL_INFARCTION = FindingCodes(
    snomed="22298006 57054005 401303003 401314000 54329005 73795002 70422006 304914007 307140009 233843008",
    icd10="I21 I22",
    icd9="410",
    past=Codes(
        snomed="399211009 1755008 233839009 233840006",
        # The complications of an infarction come after it, and so does the later care of one.
        icd10="I252 I23 I241",
        icd9=f"412 4110 4297 {_each('410', '0 1 2 3 4 5 6 7 8 9', '2')}",
    ),
)

PCI = FindingCodes(
    snomed="415070008 11101003 41339005 36969009 68466008 85053006",
    icd10_pcs=f"""
        {_each("027", _CORONARY_ARTERIES)} {_each("02C 02F 02H", _CORONARY_ARTERIES, "3 4")}
        {_each("X2C", _CORONARY_ARTERIES)} {_each("XW0", "J K L M", "3HA 3JA")}
    """,
    icd9_procedures="0066 1755 3601 3602 3605 3606 3607 3609",
    cpt="92920-92945 92972-92974 92980-92984 92995 92996 0913T 0914T C9600-C9608 G0290 G0291",
    ops=f"{_each('8-837', '0 1 2 5 k m p q t u v w')} {_each('8-83d', '0 1 2 6')}",
    opcs="K49 K75 K501 K504",
    past=Codes(snomed="428375006 428308007", icd10="Z955 Z9861 T82855", icd9="V4582"),
)

CABG = FindingCodes(
    snomed="232717009 232719007 232720001 232721002 232722009",
    icd10_pcs=_each("021", _CORONARY_ARTERIES),
    icd9_procedures="361 362",
    cpt="33510-33523 33533-33536 00566 00567 S2205-S2209",
    ops="5-361 5-362",
    opcs="K40 K41 K42 K43 K44 K45 K46",
    past=Codes(
        snomed="399261000",
        # Disease of a graft, and pictures of one, show that a bypass was done.
        icd10="Z951 I257 I25810 I25812 T8221",
        icd10_pcs=_each("B20 B21 B22 B23", "2 3"),
        icd9="V4581 41402 41403 41404 41405 41407 99603",
        cpt="93455 93457 93459 93461 93564",
    ),
    excepted=Codes(icd10="I2575"),  # The native arteries of a transplanted heart.
)

OTHER_CARDIOVASCULAR_DISEASE = FindingCodes(
    # Coronary disease, then stroke, heart failure and disease of the leg arteries: one line or two for each.
    snomed="""
        53741008 414545008 413838009 194828000 4557003 233819005 394659003 443502000 414024009 87343002 426856002
        230690007 422504002 432504007 266257000 274100004 371041009 371040005 230698000
        84114007 88805009 42343007 85232009 48447003 56675007 417996009 418304008 703272007 446221000
        63491006 399957001 400047006 840580004 175362007 66951008
    """,
    icd10=f"""
        I20 I23 I24 I25
        I60 I61 I62 I63 I64 I65 I66 I672 I6781 I6782 I6785 I9781 I9782 G436 G45 G46
        I50 I0981 I110 I130 I132 I9713 Z95811 Z95812 Z4821 T862 T863
        I702 I703 I704 I705 I706 I707 I7092 I739 I743 I745 I792 {_each(_DIABETES_CATEGORIES, "5")}
    """,
    icd10_am="U821 U822",
    icd9=f"""
        411 413 414
        430 431 432 433 434 435 436 4370 4371 3466 99702
        428 39891 {_each("402", "0 1 9", "1")} {_each("404", "0 1 9", "1 3")} V432 99683
        4402 4403 4404 4439 44381 44422 2497 2507
    """,
    icd10_pcs=f"""
        {_each("02C", _CORONARY_ARTERIES)} 02YA 02HA0Q
        {_each("037 03C", _ARTERIES_TO_THE_BRAIN)}
        {_each("041 047 04C", _ARTERIES_TO_THE_LEGS)}
    """,
    icd9_procedures="3603 3604 363 3751 3752 3766 0061 0062 0063 0064 0065 3811 3812 3818 3974 3925 0060",
    cpt="""
        33140 33141 33572 92975 92977 33935 33945 33975-33983
        35301 35390 37195 37215-37218 61630 61635 61645
        35302-35306 35351-35372 35537-35540 35556 35558 35565 35566 35570 35571 35583-35587 35646 35647 35654 35656
        35661 35665 35666 35671 37220-37235 37254-37299
    """,
    ops="5-360 5-363 5-375 5-381 8-981",
    opcs="K01 K02 K471 K502 L294 L295 L311 L314",
    past=Codes(
        # An old infarction, what a stroke has left, a transplanted heart, and an opened artery of the leg.
        snomed="275526006 161511000",
        icd10="I252 I69 Z8673 Z941 Z943 Z95820 Z9862",
        icd9="438 V1254 V421",
    ),
    excepted=Codes(
        # Transient global amnesia, subdural and extradural bleeding, and diabetes with "other" circulatory disease.
        icd10=f"G454 I620 I621 {_each(_DIABETES_CATEGORIES, '59')}",
        icd9="4320 4321",
    ),
)

NONE_OF_OURS = Codes(
    # Prediabetes, gestational diabetes, diabetes insipidus, and raised pressure in the lungs, the eye or the liver.
    # Then the statements that there is no known problem, procedure or medicine.
    snomed="""
        15777000 714628002 9414007 11687002 15771004 70995007 4210003 34742003
        160245001 787480003 787481004
    """
)
"""Codes that are known to mean none of our concepts."""

TOO_BROAD = Codes(
    icd10="""
        R69 O24 O249 O2491 O24911 O24912 O24913 O24919 O2492 O2493
        I516 I519 I67 I679 I70 I709 I7090 I73 Z86 Z867 Z95 Z958 Z959 Z986
    """,
    icd9="7999 4292 4299 437 4379 440 4409 443 V12 V125 V45 V458",
    icd9_procedures="00 006 36 360",
    cpt="33999 37799 93799",
)
"""Whole codes, not prefixes, that may or may not stand for one of our concepts. Only a name can tell."""

MIXED_GROUPS = Codes(
    ops="5-376 5-380 5-382 5-383 5-393 5-394 5-395 8-836 8-837 8-83c 8-83d 8-84 8-98b",
    opcs=f"K47 K48 K50 K54 K56 L16 L66 L68 L71 L76 L89 {_each('L2 L3 L5 L6', '0 1 2 3 4 5')} L26 L29 L58 L59",
)
"""Prefixes of operations on vessels or the heart. Of their codes that are not listed above, only a name can tell."""
