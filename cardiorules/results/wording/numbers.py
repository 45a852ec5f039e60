"""Numbers and lists as a journal prints them."""

from collections.abc import Iterable, Sequence

from cardiorules.runtime.values import Json

NO_VALUE = "\N{EN DASH}"
_SHORT_WORDS = {"a", "age", "all", "any", "no", "not", "on", "one", "sex", "ten", "the"}
"""Any other short word may be a symbol, whose case matters: `ca` is not calcium."""


def count(number: float) -> str:
    """A whole number with its thousands marked."""
    return f"{number:,.0f}"


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """A `number` with its `noun`, such as "1 leaf" or "1,200 patients". By default the `plural` adds an s."""
    return f"{count(number)} {noun if round(number) == 1 else plural or noun + 's'}"


def percent(share: float | None) -> str:
    """A share as a percentage. It has a decimal near either end, and never rounds to none or all."""
    if share is None:
        return NO_VALUE
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    if 0 < share < 0.0995 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def percent_with_interval(share: float | None, interval: Sequence[float | None]) -> str:
    """A `share` with its `interval`, such as "26% (22% to 32%)"."""
    low, high = interval
    if share is None or low is None or high is None:
        return percent(share)
    return f"{percent(share)} ({percent(low)} to {percent(high)})"


def figure(value: float | None, otherwise: str = NO_VALUE) -> str:
    """A value to three significant digits, or whole from 1,000 up. None is shown as `otherwise`."""
    if value is None:
        return otherwise
    if abs(value) >= 999.5:
        return count(value)
    return f"{value:.3g}"


def ratio_value(value: float | None) -> str:
    """One ratio, or one end of its interval. None is infinite."""
    if value is None:
        return "infinity"
    if 0 < value < 0.01:
        return "<0.01"
    if value < 10:
        return f"{value:.2f}"
    return f"{value:.1f}" if value < 100 else count(value)


def ratio(effect: Json | None) -> str:
    """An effect with its interval, such as "1.94 (1.73 to 2.18)"."""
    if effect is None:
        return NO_VALUE
    low, high = effect["interval"]
    if effect["value"] is None:
        return f"infinite (at least {ratio_value(low)})" if low else "not estimable"
    if low is None:
        return ratio_value(effect["value"])
    return f"{ratio_value(effect['value'])} ({ratio_value(low)} to {ratio_value(high)})"


def p_value(p: float | None) -> str:
    """A p-value for a table's cell."""
    if p is None:
        return NO_VALUE
    if p < 0.001:
        return "<0.001"
    if p > 0.99:
        return ">0.99"
    return f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def p_phrase(p: float) -> str:
    """A p-value for a sentence, such as "p = 0.031" or "p < 0.001"."""
    text = p_value(p)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def joined(parts: Iterable[str], most: int | None = None) -> str:
    """Some `parts` as "a, b and c". Those beyond the first `most` are only counted."""
    shown = list(parts)
    if most is not None and len(shown) > most + 1:
        shown = [*shown[:most], f"{count(len(shown) - most)} more"]
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def as_opening(text: str) -> str:
    """Begin the `text` with a capital, unless its first word has a spelling of its own, as eGFR and β-blocker have."""
    first_word = text.partition(" ")[0]
    is_short_name = len(first_word.rstrip(":,")) <= 3 and first_word.rstrip(":,") not in _SHORT_WORDS
    is_symbol = is_short_name or (not text[:1].isascii() and text[1:2].isascii())
    return text[:1].upper() + text[1:] if first_word.islower() and not is_symbol else text


def time_in_words(time: float, outcome: Json) -> str:
    """Say a `time` of follow-up, such as "5 years". `outcome` is that of a job's filled-in spec."""
    amount = f"{time:,.10g}"
    if outcome["unit"] is None:
        column = outcome["time"] if isinstance(outcome["time"], str) else outcome["time"][0]
        return f"{amount} units of {column}"
    return f"{amount} {outcome['unit'].removesuffix('s') if time == 1 else outcome['unit']}"
