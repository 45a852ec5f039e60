"""The words around a mention that deny it, put it in the past, or give it to a relative.

The lists have the same form as those of `phrases`.
"""

LEADING_WORDS = """
    a an the any of for to or nor known documented diagnosis diagnosed evidence sign signs symptom symptoms clinical
    personal medical past history hx ho pmh pmhx psh prior previous old healed remote significant obstructive having
    mention resulting in suspected developing had has type i ii 1 2
    acute chronic congestive unstable stable essential ischemic hemorrhagic embolic
    premature early sudden systolic diastolic left right anterior inferior lateral posterior septal apical
    anteroseptal anterolateral inferolateral inferoposterior wall non st segment elevation q wave silent mellitus
    pectoris artery disease current cigarette tobacco percutaneous transluminal insertion placement
"""
"""Words that may stand between a mention and what is said of it, as in "no known history of acute MI"."""

DENIED_BEFORE = (
    r"no|not|never|without|denies|denied|nil",
    r"(?:negative|neg) (?:for|history)|absence of|free (?:of|from)",
    r"(?<!cannot )(?<!not )(?<!t )(?<!unable to )rule[ds]? out",
    r"risk (?:factors? |assessment |score )?(?:of|for)|screen\w*|fear|worried about|concern about",
    r"(?:observation|evaluation|testing|test|assessment) for",
    r"(?<!secondary )(?:prevention|prophylaxis)|to prevent|(?:predisposition|susceptibility) to",
)
DENIED_AFTER = (
    r"(?:was |is |has been )?(?:ruled out|excluded|not present|not found)|(?:\w+ year )?risk|screen\w*(?! positive)",
    r"(?:primary )?(?:prevention|prophylaxis)|(?:, )?(?:no|none|negative|absent|denied|never)(?= ,|$)",
)
PAST_BEFORE = (
    r"history|hx|ho|pmhx?|psh|prior|previous|old|healed|remote|past|post|following|after|since|presence",
    r"sequelae?|late effects?|known",
)
PAST_AFTER = (
    r"(?:, )?(?:old|healed|remote|history|hx|in (?:the )?past|in situ|in place|status)",
    r"(?:\w+ ){1,3}(?:years?|yrs?) ago",
)

_RELATIVE = (
    r"(?:(?:grand)?(?:mother|father|parent)|mom|mum|dad|brother|sister|sibling|son|daughter|aunt|uncle|cousin"
    r"|relative|husband|wife|spouse|partner|family member|grandma|grandpa)s?"
)
FAMILY_BEFORE = (
    r"(?:family|fam|familial|maternal|paternal|parental) (?:medical )?(?:history|hx|h o)",
    r"(?:fh|fhx|fmh|fmhx|famhx)(?! , | with | and | \+ )",
    rf"(?:^|(?<=, )|(?<=aternal ))(?P<relative>{_RELATIVE})(?! of)",
    r"(?:infant|child|newborn|baby) of",
)
FAMILY_AFTER = (
    rf"(?:, )?(?:in |of )?(?:(?:the|a|her|his|both|maternal|paternal|first|degree) ){{0,3}}{_RELATIVE}"
    r"(?!(?: ,)? complicating| reports| says| states| (?:has|had|with|died)\b| in childbirth)",
    r"(?:, )?(?:runs )?in (?:the )?family|(?:, )?(?:family history|fhx?)(?= ,|$)",
)
AFTER_A_RELATIVE = ", and with died passed was is"
"""Besides the leading words, those that may join a relative to a disease of their own."""

OWN_AGAIN = (r"personal|patient|pt|self|own|pmhx?|status post|but|now|has|currently|concerned|worried",)
"""Words that end a list of the family's diseases."""
