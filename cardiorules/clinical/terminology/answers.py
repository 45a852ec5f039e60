"""Reading a smoking status that is given in words. Only a whole, usual answer counts."""

import re

from cardiorules.clinical.terminology import words

_HABIT = r"(?:current(?:ly)?|every ?day|some days?|daily|heavy|light|moderate|very|occasional|social|chain|active)"
_PRODUCT = r"(?:tobacco|cigarettes?|cigars?|pipe)"
_AMOUNT = r"\d+(?: \d+| \+)?(?: (?:cigs?|cigarettes?|packs?|ppd))?(?: (?:a |per )?day)?"
_YES = re.compile(
    rf"(?:(?:{_HABIT}|{_PRODUCT}) ){{0,5}}(?:smoker|smokes)(?: (?:{_HABIT}|{_PRODUCT})){{0,3}}"
    rf"(?: ,)?(?: current status unknown| {_AMOUNT})?"
    rf"|{_HABIT}(?: {_HABIT})?"
    r"|[1-9]\d* (?:\d+ |or (?:more|less) )?cigarettes (?:\w+ ){0,8}day in (?:the )?last 30 days"
)
_NO = re.compile(
    rf"(?:current )?(?:never|former|ex|non|past|previous|not a) ?(?:(?:{_HABIT}|{_PRODUCT}) ){{0,3}}smoker"
    rf"(?: {_AMOUNT}| , quit more than 30 days ago)?|never less than 100 in lifetime"
    rf"|(?:has )?never smoked(?: {_PRODUCT})?|(?:stopped|quit|gave up) smoking|does not smoke|never|former|quit"
)


def smoking_answer(name: str) -> bool | None:
    """Whether an answer such as "Former smoker" says that the patient smokes today, or None if it does not say."""
    text = words.plain(name).removesuffix(" finding").removeprefix("passive smoke exposure , ")
    if _NO.fullmatch(text):
        return False
    return True if _YES.fullmatch(text) else None
