"""How clinicians write the concepts in English.

Each list holds regular expressions for whole words of a name that `words.plain` has made plain. Every repetition is
bounded by a word or by a count of words, so no name takes long to read.
"""

# A few words of the same phrase.
_NEAR = r"(?:(?!without |no |not )\w+ ){0,4}?"
_FAR = r"(?:(?!without |no |not )\w+ ){0,9}?"

_CORONARY = r"(?:\w*coronary|lad|rca|lcx|lmca|circumflex|left main(?! bronch| stem bronch)|anterior descending)"
_OPENING = r"(?:stent\w*|angioplast\w+|atherectomy|rotablation|dila(?:ta)?tion|thrombectomy|lithotripsy|des|ptca)"
_NARROWING = (
    r"(?:\w*stenos[ie]s|occlu\w+|thrombo(?:sis|tic)|thrombus|embol\w+|athero\w+|arterioscler\w+|obstruct\w+"
    r"|insufficiency|narrowing|block\w*)"
)
_WALL = (
    r"(?:anterior|inferior|lateral|posterior|(?:antero|infero|postero)\w+|septal|apical|subendocardial|\w*transmural"
    r"|q wave|ventricular|atrial|papillary muscle|st (?:segment )?elevation)"
)
_BRAIN = (
    r"(?:\w*cerebral|cerebrum|cerebell\w+|brain ?stem|brain|intracranial|lacunar|thalam\w+|\w*pontine|pons|medullary"
    r"|midbrain|basal ganglia|capsular|capsule|\w*cortical|occipital|parietal|frontal|temporal lobe|hemispher\w+"
    r"|watershed|striat\w+|putam\w+|lobar|mca|aca|pca|pica|(?:anterior|posterior) circulation"
    r"|choroidal artery|visual cortex|corona radiata|optic radiation"
    r"|medulla oblongata|bulbar|caudate(?! lobe)|lentiform|insula|insular|corpus callosum|centrum semiovale)"
)
_NECK_ARTERY = (
    r"(?:carotid|basilar|vertebral arter\w+|vertebro ?basilar|\w*cerebral|ica|mca"
    r"|(?:cerebellar|communicating|choroidal|pontine) arter\w+)"
)
_LEG = r"(?:(?:lower )?(?<!upper )(?:limb|extremit)\w*|legs?|foot|feet|toes?)"
_LEG_ARTERY = r"(?:\w*femoral|femoro\w*|\w*iliac|\w*popliteal|\w*tibial|peroneal|fem pop|sfa|peripheral)"
_BLEED = r"(?:hemorrhag\w+|bleed\w*|hematoma)"
_PAIN = r"(?:pain|ulcer\w*|gangrene)"

MENTIONS = {
    "mi": (
        r"(?:post)?myocardial (?:re ?)?inf(?:ar|ra)ct\w*|heart attacks?",
        r"n?stemis?|nonstemi|ami|mi|minoca|[ai]wmi|nqw?mi",
        r"(?:cardiac|heart|coronary) infarct\w*|\w*infarct\w* (?:, )?(?:of )?(?:the )?(?:heart|myocardi\w+)",
        rf"{_WALL} (?:wall )?infarct\w*|infarct\w* of (?:papillary muscle|(?:antero|infero|postero)\w+ wall)",
        r"post ?infarct\w*|dressler\w*|myocardial necrosis",
    ),
    "pci": (
        r"p?pci|ptca|poba|rotablation|extirpation of matter from coronary",
        r"percutaneous (?:transluminal )?(?:coronary|myocardial) (?:\w+ )?(?:intervention|revascular)\w*",
        rf"{_CORONARY} {_FAR}{_OPENING}|{_OPENING} (?:, )?{_FAR}{_CORONARY}",
        r"(?:heart|cardiac) (?:artery )?stent\w*|stents? (?:\w+ )?in (?:the )?heart",
        rf"(?:cad|mi|n?stemi|acs|angina|heart attack) (?:, )?(?:status post|with) {_NEAR}(?:stent\w*|angioplasty|des)",
        r"drug (?:eluting|coated) stents?(?! (?:s )?(?:of|in|to) )",
    ),
    "cabg": (
        r"cabgs?x?|midcab|opcab|tecab|lima (?:to )?lad|aorto ?coronary (?:\w+ )?(?:graft|anastomos)\w*",
        rf"\w*coronary {_NEAR}bypass\w*|bypass\w* (?:, )?{_FAR}\w*coronary",
        r"(?:heart|cardiac|single|double|triple|quadruple|quintuple|vessel) bypass\w*",
        rf"(?:mammary|thoracic artery) {_NEAR}{_CORONARY}|coronary (?:artery |vein )?graft\w*",
        rf"(?:\w*graft|anastomosis|replacement) (?:of|to) {_NEAR}coronary arter\w+",
        r"mammary artery (?:\w+ )?(?:anastomosis|graft|bypass)",
        rf"[lr]ima (?:\w+ )?(?:anastomosis|graft)|svg (?:to )?(?:{_CORONARY}|om|pda)",
    ),
    "prior_cvd": (
        # Coronary disease.
        r"pre ?infarction|impending infarction|cardiac syndrome x|(?:heart|cardiac) revascular\w+",
        r"angin(?:a|al|osus|osa)|stenocardia|angor|cad|chd|ihd|acs|ashd|ascvd|cvd|nste ?acs|\d v ?c?a?d|prinzmetal",
        r"coronary (?:\w+ ){0,2}?(?:diseases?|syndromes?|\w*spasm|sclerosis|dissection|ischemia|dysfunction|lesion)",
        rf"{_CORONARY} {_NEAR}{_NARROWING}|(?:{_NARROWING}|disease|spasm|dissection) (?:, )?{_FAR}{_CORONARY}",
        r"(?:ischemic|atherosclerotic|arteriosclerotic) (?:\w+ )?(?:heart|cardi\w+|myocardi\w+|chest pain)",
        rf"{_CORONARY} (?:\d+ % (?:lesion|{_NARROWING})|cto)|stunned myocardium|ischemic mitral|inducible ischemia",
        r"scad|coronary slow flow|intracoronary thrombolysis|vineberg",
        r"(?:myocardial|cardiac|subendocardial|silent) ischemia|ischemia of (?:the )?(?:heart|myocardium)",
        r"(?:single|double|triple|one|two|three|multi|[123]) ?vessel (?:\w+ )?disease|left main (?:stem )?disease",
        r"cardiovascular disease|hibernating myocardium|\w*(?:coronary|myocardial) (?:\w+ )?revascular\w+",
        r"coronary (?:artery )?(?:endarterectomy|thrombolysis)|(?:endarterectomy|disorder) of coronary",
        # Stroke and transient ischemia.
        r"(?:post|mini)?strokes?|cvas?|tias?|apople\w+|ich|sah|cadasil|wallenberg\w*|amaurosis fugax|[ptl]aci|poci",
        r"(?:cerebro ?vascular|cerebral vascular) (?:\w+ )?(?:accident|disease|event|insult|disorder|insufficiency)s?",
        rf"{_BRAIN} {_NEAR}(?:infarct\w*|ischemi\w+)|(?:infarct\w*|ischemia) (?:, )?{_NEAR}{_BRAIN}|multi infarct",
        rf"(?:{_BRAIN}|subarachnoid|intraparenchymal|intraventricular) (?:lobe )?{_BLEED}",
        rf"ruptured? (?:of )?aneurysm of {_NEAR}{_NECK_ARTERY}",
        r"ruptured? (?:\w+ ){0,2}(?:\w*cerebral|berry|intracranial|brain) (?:\w+ ){0,2}(?:aneurysm|malformation)",
        rf"{_BLEED} (?:, |of |in |into )(?:\w+ ){{0,2}}?(?:{_BRAIN}|subarachnoid)",
        r"(?:transient|trans) (?:\w+ )?isch\w* attacks?|ischemic (?:attacks?|neurologic\w* deficit)|brain attack",
        rf"{_NECK_ARTERY} (?:arter\w+ )?{_NARROWING}|{_NARROWING} (?:, )?{_NEAR}{_NECK_ARTERY}",
        rf"(?:carotid|{_NECK_ARTERY} arter\w+|vertebro ?basilar|vertebral arter\w+) (?:disease|syndromes?)",
        r"(?:(?:cerebellar|spinal|choroidal) artery (?:occlusion )?|thalamic )syndrome|esus|migrainous infarct\w*",
        r"top of (?:the )?basilar|transient monocular blindness",
        r"(?:weber|millard) gubler|foville|(?:benedikt|claude) syndrome|hemorrhagic (?:transformation|conversion)",
        rf"lacunar|binswanger|dysarthria clumsy hand|thrombectomy {_NEAR}{_NECK_ARTERY}",
        r"(?:lateral medullary|subclavian steal) syndromes?|vertebro ?basilar (?:\w+ )?ischemia",
        rf"carotid {_NEAR}(?:\w*endarterectomy|stent\w*|angioplasty)|(?:\w*endarterectomy|stent\w*) {_NEAR}carotid",
        # Heart failure.
        r"(?:heart|hrt|cardiac|\w*ventricular|myocardial|cardio ?respiratory|congestive|lv|rv) (?:fail\w*|insuff\w*)",
        r"chf|ccf|hf|lvf|adhf|hf ?(?:r|p|mr|m|imp|rec) ?ef|failure (?:, |of (?:the )?)(?:\w+ )?(?:heart|ventricle)",
        r"(?:cardiac|heart) decompensation|decompensatio cordis|cardiac asthma|cardiogenic shock",
        r"(?:cardiac|cardiogenic) pulmonary edema|(?:systolic|diastolic) failure|cardiac (?:cirrhosis|cachexia)",
        r"bernheim syndrome|congestive cardiomyopathy|heart replaced by transplant|heart replacement",
        r"(?:cardiac|heart lung) transplant\w*|transplant\w* (?:of )?heart|lvad|ventricular assist device",
        r"cor pulmonale|cardiac edema|transplanted heart|heart (?:and lungs )?transplant\w*|heart assist",
        r"cardiorenal syndrome|nyha|new york heart association|congestive heart disease|low cardiac output syndrome",
        # Disease of the arteries of the legs.
        r"pad|pvd|paod|pvod|clti|claudica\w+|leriche|arteriosclerosis obliterans",
        r"peripheral (?:arter\w+|vascular|circulatory) (?:\w+ )?(?:diseases?|disorders?|insufficiency|occlusion)",
        rf"peripheral angiopathy|{_LEG} ischemia|ischemia of (?:\w+ )?{_LEG}|ischemic (?:{_LEG}|rest pain)",
        rf"(?:atherosclerosis|arteriosclerosis) {_FAR}(?:{_LEG}|{_LEG_ARTERY})",
        r"arterial (?:occlusive disease|(?:leg |foot )?ulcer)|peripheral (?:arteriosclerosis|obliterative)",
        rf"{_LEG} (?:revascular\w+|atherectomy|angioplasty)|arterial bypass {_NEAR}{_LEG}|crossover bypass",
        rf"{_LEG_ARTERY} (?:arter\w+ |vascular )?(?:bypass|angioplasty|stent\w*|endarterectomy|atherosclerosis)",
        rf"{_LEG_ARTERY} arter\w+ (?:{_NARROWING}|disease)|aorto ?iliac (?:\w+ )?disease|peripheral ischemia",
        rf"{_LEG_ARTERY} occlusive disease|(?:femoro ?popliteal|sfa) (?:stenosis|occlusion|disease)",
        rf"{_LEG} arter\w+ (?:disease|{_NARROWING})|ischemic (?:\w+ )?(?:ulcer|gangrene) {_NEAR}{_LEG}",
        rf"(?:arterial (?:{_NARROWING}|disease)|(?:disease|{_NARROWING}) of arter\w+) {_NEAR}{_LEG}",
        rf"(?:bypass|angioplasty|stent\w*|endarterectomy|{_NARROWING}) {_NEAR}{_LEG_ARTERY} arter\w+",
    ),
    "diabetes": (
        r"diabet(?:es|ics?|icorum)|dm|dmii?|t [12] d|n?iddm|iidm|dka|mody|lada|n?pdr|cfrd|nodat|honk",
        r"hyperosmolar (?:hyperglycemi\w+|non ?ketotic)|kimmelstiel|(?:mauriac|wolfram) syndrome",
        r"(?:no|risk of) diabetic (?:retinopathy|foot)",  # These are said only of people with diabetes.
        r"(?:non|pre)?proliferative retinopathy|insulin pump|long term (?:current )?use of insulin",
    ),
    "hypertension": (r"hypertensi(?:on|ve)|htn|hbp|high blood pressure|high bp",),
    "smoker": (
        r"(?:ex)?smokers?|smokes|smoking|tobacco (?:use|user|abuse|dependen\w+)|tobaccoism",
        r"(?:nicotine|cigarettes?) (?:dependen\w+|addiction|use)",
    ),
}
"""The ways to name each concept."""

LOOK_ALIKES = (
    r"(?:ludwig|vincent|plaut|abdominal|intestinal|mesenteric|streptococcal|agranulocytic|herpetic)s? angina",
    r"angina (?:, )?(?:ludwig|vincent|bullosa|tonsillaris|lacunaris|ludovici|abdominis)",
    r"(?:heat|sun) strokes?|stroke (?:volume|scale|index|work)|cva (?:tenderness|pain)|(?:pituitary|heat) apoplexy",
    r"scad deficiency|stroke (?:protocol|alert)|(?:code|breast|back|swimming) stroke",
    r"pad (?:use|usage)|hemiplegic migraine",
    # Computer-aided detection.
    r"(?:mammo\w*|breast mri|mri? breast) (?:[\w,]+ ){0,9}?(?:with|w|incl\w*) cad|computer aided \w+ cad",
    r"(?:dermatomyositis|myotonic dystrophy(?: type \d)?) dm|hip dysplasia chd",
    r"(?:sickle cell|non ?diabetic) (?:non ?)?proliferative retinopathy",
    r"(?:membranous|monocytic) angina|tobacco use(?: disorder)? (?:, )?(?:chewing|smokeless|snuff)",
    r"(?:neurogenic|spinal|jaw|venous|pseudo) claudication|claudication of (?:the )?jaw",
    rf"(?<!non )traumatic {_NEAR}{_BLEED}|carotid (?:sinus|body)|coronary sinus|brain stem auditory",
    r"(?:fat|heel|knee|knuckle|eye|heating|heat|finger|gauze|sanitary|incontinence|retromolar) pad",
    r"pad (?:test|change|of (?:finger|thumb))|pulmonary hypertensive \w+ disease",
    r"(?:ad)?renal cortical (?:infarct\w*|hemorrhage)|hypoxic ischemic",
    r"pvd (?:, )?(?:of )?(?:\w+ )?(?:eyes?|posterior vitreous)|vitreous (?:detachment|degeneration) (?:\w+ ){0,3}pvd",
    r"chd congenital|congenital heart (?:disease|defect) chd|mi (?:, )?mitral|sah (?:, )?systemic|dm dermatomyositis",
    r"diabetes (?:, )?insipidus|(?:pre|borderline|non|phosphate) (?:diabet\w+|dm)(?: mellitus)?|renal diabetes$",
    r"(?:(?<!pre )gestational|pregnancy induced) (?:diabet\w+|dm)",
    r"diabetes (?:mellitus )?(?:(?:in|of|during) pregnancy )?(?:, )?(?:gestational|arising in)",
    r"non ?(?:coronary|ischemic|cardiac|cardiogenic|atherosclerotic)|transient hypertension of pregnancy",
    rf"{_BLEED} (?:following|after|due to|from) (?:\w+ )?(?:injury|trauma|fall)|stroke like|mi (?:therapy|session)",
    r"(?:pulmonary|ocular|intraocular|portal|intracranial|venous|abdominal) (?:\w+ )?(?:hypertensi\w+|htn)",
    r"(?:gestational|pregnancy induced|maternal|white coat|pre|non|anti) (?:pregnancy induced )?(?:hypertensi\w+|htn)",
    r"hypertension (?:, )?(?:pulmonary|ocular|portal|intracranial|gestational)(?! \w)",
    r"(?:non|never|passive|second ?hand) (?:a )?(?:\w+ )?smok\w+|(?:marijuana|cannabis|crack) smok\w+",
    r"(?:smokeless|chewing) tobacco(?: \w+)?|nicotine dependence (?:, )?(?:chewing|due to vaping|vaping)",
    r"smok(?:es|ing) (?:marijuana|cannabis|status|history|cessation)",
    # This says nothing of today, whereas "personal history" is the classifications' term for a habit that has ended.
    r"(?<!personal )history of (?:\w+ )?(?:smoking|(?:tobacco|nicotine) \w+)",
    r"smoker (?:melanosis|palate)|(?:exposure|exposed) to (?:\w+ )?smok\w+",
)
"""Phrases that hold one of those names and mean something else."""

DOUBTS = (
    r"\w*infarct\w*|\w*ischemi\w+|athero\w+|arterioscler\w+|\w*revascular\w+|\w*endarterectomy|\w*angioplast\w+",
    r"stent\w*|bypass\w*|thromboly\w+|\w*coronary|cerebrovascular|background retinopathy",
    r"hemipleg\w+(?! migraine)|hemipare\w+",
    # English words that are likelier to be a slip of the pen, or another language's word for a stroke.
    r"infraction|hart|stoke|strike|ictus|insult|ave",
    r"(?<!hypertensive )(?:heart|cardiac|cardio ?vascular|vascular|arterial|artery|circulatory|myocardial)"
    r" (?:diseases?|disorders?|conditions?|problems?|trouble|events?(?! monitor| record)|history"
    r"|surgery|operation|procedure|rehab\w*)",
    r"(?:diseases?|disorders?|operation|surgery|procedure) (?:of|on) (?:the )?(?:heart|cardiovascular|circulatory)",
    r"open heart|weak heart|cardiopathy|(?:heart|ventricular) aneurysm|aneurysm of (?:\w+ )?(?:heart|ventricle)",
    r"(?<!sturge )(?<!osler )weber syndrome|buerger|moyamoya|locked in|pump failure|poor circulation|arteriopath\w*",
    r"(?:abnormal|low|reduced) (?:ankle brachial|abi)",
    r"atherectomy|cutting balloon|aortic balloon pump|blue toe|cardiomyopexy|failing fontan",
    r"(?:carotid|vertebral) (?:artery )?dissection|dissection of carotid",
    r"(?:ventricular|lv|systolic) (?:systolic )?(?:dysfunction|impairment)",
    r"(?:reduced|low|depressed|impaired|poor) (?:left ventricular |lv )?(?:ejection fraction|ef|lvef)|lvsd",
    r"(?:impaired|poor) (?:left ventricular|lv) function|(?:blocked|clogged|hardening of the) arter\w+|vessel disease",
    r"insulin (?:dependent|pump|use|therapy)|(?:on|of) insulin|ketoacidosis|sugar disease|vascular dementia",
    r"(?:vein|arterial|vascular) graft|arter\w+ (?:occlusion|stenosis|thrombosis)|gangrene|decompensat\w+",
    r"(?:occlusion|stenosis|thrombosis) of (?:\w+ )?arter\w+|circulatory complications?|allograft vasculopathy",
    r"rupture of (?:heart|myocardium|ventricle)|(?:cardiac|myocardial|ventricular) rupture|artificial heart(?! valve)",
)
"""Phrases that leave open whether one of the concepts is meant. A name with one, and no mention, is unread."""

EXPLANATIONS = (
    r"renal|kidney|ureter\w*|urethr\w+|urinary|prostat\w+|bil(?:e|iary)|pancrea\w+|hepat\w+|liver|splen\w+|spleen",
    r"gastr\w+|stomach|esophag\w+|\w*intestin\w+|bowel|colon\w*|colitis|duoden\w+|jejun\w+|ile(?:um|al)|mesenter\w+",
    r"roux|bariatric|appendi\w+|oment\w+|hernia|gallbladder|lungs?|pulmonary|bronch\w+|trache\w+|nasal|lacrimal",
    r"optic|retin\w+|eyes?|ocular|glaucoma|muscles?|bone|placenta\w*|ovar\w+|testi\w+|priapism|thyroid|adrenal",
    r"congenital|valv\w+|rheumat\w+|aort(?:a|ic)|dialysis|fistula|neonat\w+|newborn|traumatic|volkmann|cirrhosis",
    r"alcoholic|starvation",
)
"""Words that settle such a doubt, mostly by putting the matter in another organ."""

TESTS = (
    r"\w*angiogra\w+|arteriogra\w+|calcium|cta?|catheteri[sz]ation|ultraso\w+|fluoroscopy",
    r"risk|flow|care unit|normal",
)
"""Words that explain "coronary", which alone raises a doubt."""

ORDERS = (
    r"xr|x ray|cta?|mr[ia]?|us|nm|fl|pet|dexa|dxa|(?:bi |scr )?mammo\w*|echo|ecg|ekg|eeg|emg",
    r"poct?|cbc|cmp|bmp|tsh|urin\w+|(?:amb |ambulatory )?referral",
)
"""The first words of the orders for tests and referrals, which a hospital lists among its procedures."""

PLAIN_STATEMENTS = (
    r"no (?:(?:known|current|active|significant|past|medical|surgical) ){1,4}(?:problem|condition|procedure|history)s?",
    r"(?:(?:hospital|patient|emergency|inpatient|outpatient|clinic) ){1,2}(?:admission|discharge|referral|visit)"
    r"(?! diagnos| problem| dx)",
    r"discharge from hospital|follow up (?:visit|encounter)|patient transfer|referral to",
    r"metabolic syndrome|(?<!snomed )ct",
)
"""Phrases that say something, although none of their words does."""

SECOND_HAND = {
    "pci": r"in ?stent|restenosis|(?:stent|angioplasty) (?:\w+ )?(?:thrombosis|stenosis|occlusion|status|implant)"
    r"|(?:thrombosis|stenosis|occlusion) of (?:\w+ ){0,3}stent|patent|stented|status post",
    "cabg": r"(?:graft|bypass) (?:\w+ )?(?:disease|occlusion|stenosis|thrombosis|failure|status|angiogra\w+)|patent"
    r"|status post"
    r"|(?:\w+sclerosis|\w+graphy|\w+gram|fluoroscopy|angioplasty|stent\w*|occlusion|stenosis|complication|breakdown)"
    rf" (?:\w+ )?(?:of|in|to) {_FAR}(?:bypass|graft)",
    "mi": r"post ?(?:myocardial )?infarct\w*|dressler\w*",
    "smoker": r"(?<!to )(?<!not )(?<!t )(?:ex|former|past|previous|quit|stopped|gave up) ?(?:\w+ ){0,2}?"
    r"(?:smok\w+|tobacco|nicotine|cigarettes?)|(?<!to )(?<!not )quit (?:in )?\d{4}|quit \d+ years ago"
    r"|in (?:(?!partial)\w+ ){0,2}remission|personal history",
}
"""Phrases, anywhere in a clause, that make a mention a reference to something earlier."""

AFTER_A_NAME = """
    disease syndrome procedure operation test scale questionnaire score sign fracture cyst palsy ulcer repair induced
    virus infection allergy poisoning vaccine vaccination antibody level deficiency
"""
"""Words that follow the name of a person, a germ or a substance, which need not be known."""

BEFORE_A_NAME = ("caused by", "allergy to", "allergic to", "exposure to", "poisoning by", "infection by", "level of")

KEY_STEMS = r"[ck]ard|[ck]oron|infar|isch|diab|[cz]erebr|vas[ck]|angi|arter|ather|herz|hea?rt|stro?k|tensi|myo|ves+el"
"""Parts of our own words. An unknown word with one may be a slip of the pen or another language, so is never let by."""
