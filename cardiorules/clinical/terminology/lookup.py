"""The terminology: what a condition, a procedure, a medicine or an observation of a chart means.

An item is read by its code or by its name, whichever can be read. One that neither explains is unread, which is
different from showing no disease.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from cardiorules.clinical.concepts import ANSWERED, EVENTS
from cardiorules.clinical.terminology import drugs, systems, words
from cardiorules.clinical.terminology.answers import smoking_answer
from cardiorules.clinical.terminology.code_table import FINDINGS, NONE_OF_OURS, CodeTable, Sense, StandardCode
from cardiorules.clinical.terminology.drugs import Reach
from cardiorules.clinical.terminology.terms import Code, Drug, DrugReading, FindingReading, Shown, Term, UnreadCodes
from cardiorules.clinical.terminology.wording import Clarity, clarity_of, shown_by_name

_CACHED_ITEMS = 8192
_LARGEST_CACHED_ITEM = 2000
"""In characters. A larger item is read each time, so that the caches stay small."""
_MOST_NAMES = 40
"""The different names of one item that are read. An item with more is unread."""
_WORDY_CODE = re.compile(r"[A-Za-z]{4}|^[A-Za-z ]+$")
_TREATED = "treated_bp"
_SHOWN_SYSTEMS = {systems.RXNORM: "RxNorm", systems.ATC: "ATC"}


class Terminology:
    """Reads the items of a chart. `site.load_terminology` makes one.

    Args:
        table: The meanings of codes.
        added_drug_names: A site's further names of drugs for blood pressure, each made plain.
    """

    def __init__(self, table: CodeTable, added_drug_names: Sequence[str] = ()) -> None:
        self._table = table
        self._added_drug_names = added_drug_names
        self._cached_finding = lru_cache(_CACHED_ITEMS)(self._read_finding)
        self._cached_drug = lru_cache(_CACHED_ITEMS)(self._read_drug)
        self._cached_observed = lru_cache(_CACHED_ITEMS)(self._read_observed)

    def finding(self, term: Term, is_procedure: bool = False) -> FindingReading:
        """Read the code of a Condition, or of a Procedure if `is_procedure`."""
        read = self._cached_finding if _size(term) <= _LARGEST_CACHED_ITEM else self._read_finding
        return read(term, is_procedure)

    def drug(self, drug: Drug) -> DrugReading:
        """Read a medicine."""
        size = sum(_size(term) for terms in drug for term in terms)
        read = self._cached_drug if size <= _LARGEST_CACHED_ITEM else self._read_drug
        return read(drug)

    def observed(self, term: Term) -> tuple[str, ...]:
        """The concepts that an Observation, or a component of one, measures. Only codes count, never names."""
        read = self._cached_observed if _size(term) <= _LARGEST_CACHED_ITEM else self._read_observed
        return read(term)

    def answer(self, concept: str, term: Term) -> bool | None:
        """What the value `term` of an Observation says of a concept, or None if it does not say."""
        senses = [self._table.senses(code) for code in self._standard([term])]
        answers = {found[concept] is Sense.PRESENT for found in senses if concept in found}
        if not answers and concept == "smoker":
            names, _ = _names([term])
            answers = {answer for name in names if (answer := smoking_answer(name)) is not None}
        return answers.pop() if len(answers) == 1 else None

    def query_codes(self, concept: str) -> list[tuple[str, str]]:
        """The systems and codes under which to search for Observations of a concept, panels included."""
        return list(self._table.searched[concept])

    def _standard(self, terms: Iterable[Term], is_procedure: bool = False) -> list[StandardCode]:
        codes = [code for term in terms for code in term.codes]
        return [one for code in codes for one in self._table.standardise(code.system, code.code, is_procedure)]

    def _read_observed(self, term: Term) -> tuple[str, ...]:
        concepts = {concept for code in self._standard([term]) for concept in self._table.observed.get(code, ())}
        return tuple(sorted(concepts))

    def _read_finding(self, term: Term, is_procedure: bool) -> FindingReading:
        shown, is_read_by_code = self._shown_by_codes(term, is_procedure)
        names, has_all_names = _names([self._without_settled_names(term)])
        for name in names:
            for worded in shown_by_name(name):
                _add_worded(shown, worded, is_procedure)
        _add_implied_disease(shown)

        is_read = has_all_names and (is_read_by_code or _is_read_by_name(term, names, is_procedure))
        return FindingReading(tuple(shown.values()), () if is_read else self._unread([term]))

    def _shown_by_codes(self, term: Term, is_procedure: bool) -> tuple[dict[str, Shown], bool]:
        """What an item's codes show, by concept, and whether any of them could be read."""
        shown: dict[str, Shown] = {}
        is_read = False
        for code in self._standard([term], is_procedure):
            senses = self._table.senses(code)
            senses.pop(_TREATED, None)
            is_read = is_read or bool(senses) or self._is_harmless_finding(code, is_procedure)
            for concept, sense in senses.items():
                if concept in FINDINGS and sense is not Sense.DENIED:
                    is_past = sense is Sense.PAST or (concept in shown and shown[concept].is_past)
                    shown[concept] = Shown(concept, is_past=is_past)
        return shown, is_read

    def _is_harmless_finding(self, code: StandardCode, is_procedure: bool) -> bool:
        """Whether the code of a condition or a procedure, if it is not listed, is known to be none of our concepts."""
        system, _ = code
        if system == systems.LOINC:
            return is_procedure  # It names a test.
        return system != systems.ATC and self._table.is_covered(code)

    def _without_settled_names(self, term: Term) -> Term:
        """A term without the names of its codes that are listed as none of our concepts."""
        settled = {code.display for code in term.codes if code.display and self._is_none_of_ours(code)}
        if not settled:
            return term
        codes = tuple(code for code in term.codes if code.display not in settled)
        return Term(codes, "" if term.text in settled else term.text)

    def _is_none_of_ours(self, code: Code) -> bool:
        return any(NONE_OF_OURS in self._table.senses(one) for one in self._table.standardise(code.system, code.code))

    def _read_drug(self, drug: Drug) -> DrugReading:
        drug = Drug(_named_by_codes(drug.products), _named_by_codes(drug.ingredients), _named_by_codes(drug.routes))
        terms = [*drug.products, *drug.ingredients]
        codes = self._standard(terms)
        names, has_all_names = _names(self._without_settled_names(term) for term in terms)
        readings = [drugs.read_drug_name(name) for name in names]
        named = [reading.blood_pressure_drug for reading in readings if reading.blood_pressure_drug]
        found = [*named, *self._added_drugs(names), *self._coded_drugs(codes)]

        route_names, _ = _names(drug.routes)
        reaches = {reading.reach for reading in readings} | {drugs.reach_of_route(name) for name in route_names}
        says_local = Reach.LOCAL in reaches or drugs.is_local_by_code([*codes, *self._standard(drug.routes)])
        # Clonidine reaches the skin only as a patch, which some EHRs call topical.
        is_local = says_local and Reach.SYSTEMIC not in reaches and "clonidine" not in found
        if found and not is_local:
            return DrugReading(found[0])

        is_product_read = any(self._is_drug_read(term) for term in drug.products)
        are_ingredients_read = bool(drug.ingredients) and all(self._is_drug_read(term) for term in drug.ingredients)
        # Whatever a cream or an eye drop holds, it is not given for blood pressure.
        is_named_local = is_local and (bool(found) or (Reach.LOCAL in {reading.reach for reading in readings}))
        is_read = is_product_read or are_ingredients_read or is_named_local
        return DrugReading(None, () if is_read and has_all_names else self._unread(terms))

    def _added_drugs(self, names: list[str]) -> list[str]:
        texts = [f" {words.plain(name)} " for name in names] if self._added_drug_names else []
        return [added for text in texts for added in self._added_drug_names if f" {added} " in text]

    def _coded_drugs(self, codes: list[StandardCode]) -> list[str]:
        """A name to show for each code that stands for a drug for blood pressure."""
        found = []
        for system, code in codes:
            if _TREATED in self._table.senses((system, code)):
                shown_code = code[:3] if system == systems.ATC else code
                fallback = f"{_SHOWN_SYSTEMS.get(system, 'code')} {shown_code}"
                found.append(self._table.drug_names.get((system, code), fallback))
        return found

    def _is_drug_read(self, term: Term) -> bool:
        for system, code in self._standard([term]):
            is_covered = system in (systems.ATC, systems.CVX) and self._table.is_covered((system, code))
            if is_covered or NONE_OF_OURS in self._table.senses((system, code)):
                return True
        for coding in term.codes:
            if self._spelling(coding.system) == systems.RXNORM and drugs.is_generic_name(coding.display):
                return True
        names, _ = _names([term])
        return any(drugs.read_drug_name(name).is_read for name in names)

    def _unread(self, terms: Iterable[Term]) -> UnreadCodes:
        codes = [code for term in terms for code in term.codes if code.system or code.code]
        pairs = dict.fromkeys((self._spelling(code.system), code.code) for code in codes)
        return tuple(pairs) or (("", ""),)

    def _spelling(self, address: str) -> str:
        """The standard address of a known system. Any other stays as it was sent, for the site to recognise."""
        system = systems.standard_system(address, self._table.aliases)
        return system if system in systems.STANDARD_ALIASES.values() else address


def _size(term: Term) -> int:
    size = len(term.text) + 1
    for code in term.codes:
        size += len(code.system) + len(code.code) + len(code.display) + 1
    return size


def _names(terms: Iterable[Term]) -> tuple[list[str], bool]:
    """The different names of some terms, as far as they are read, and whether that is all of them."""
    names: list[str] = []
    for term in terms:
        names += [term.text, *(code.display for code in term.codes)]
    distinct = [name for name in dict.fromkeys(names) if name]
    is_whole = len(distinct) <= _MOST_NAMES and all(len(name) <= words.LONGEST_NAME for name in distinct)
    return [name[: words.LONGEST_NAME] for name in distinct[:_MOST_NAMES]], is_whole


def _is_read_by_name(term: Term, names: list[str], is_procedure: bool) -> bool:
    """Whether one of the `names` of a condition or a procedure is understood, and none raises a doubt."""
    # A local code in capitals may look like a word, but repeating it as the name explains nothing.
    mnemonics = {code.code for code in term.codes if code.code.isupper()}
    clarities = {clarity_of(name, is_procedure) for name in names if name not in mnemonics}
    return Clarity.READ in clarities and Clarity.DOUBTFUL not in clarities


def _named_by_codes(terms: tuple[Term, ...]) -> tuple[Term, ...]:
    """Let a code that has a word stand for its own name. Local lists use "Amlodipine 5mg" and "PO" as codes."""
    named = []
    for term in terms:
        wordy_codes = [code.code for code in term.codes if _WORDY_CODE.search(code.code)]
        has_name = bool(term.text) or any(code.display for code in term.codes)
        named.append(term if has_name else Term(term.codes, " ".join(wordy_codes)))
    return tuple(named)


def _add_worded(shown: dict[str, Shown], worded: Shown, is_procedure: bool) -> None:
    """Add what a name shows to what the codes and the other names show."""
    concept = worded.concept
    if concept in ANSWERED and is_procedure:
        return  # Advice about smoking is given to former smokers too.
    if concept not in shown:
        shown[concept] = worded
    elif worded.is_past and concept in EVENTS and not is_procedure:
        # Problem lists put "history of" beside the code of the event itself.
        shown[concept] = shown[concept]._replace(is_past=True)


def _add_implied_disease(shown: dict[str, Shown]) -> None:
    """An infarction, a stent or a bypass is cardiovascular disease."""
    events = [shown[concept] for concept in EVENTS if concept in shown]
    if events:
        by_wording = all(sign.by_wording for sign in (*events, shown.get("prior_cvd", events[0])))
        # In "coronary disease, old infarction", the disease is as old as the infarction.
        is_past = all(event.is_past for event in events)
        shown["prior_cvd"] = Shown("prior_cvd", by_wording, is_past)
