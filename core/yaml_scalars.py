"""What kubectl makes of a YAML scalar. Its rules are neither YAML 1.1's nor 1.2's, but those of Go's yaml.v2."""

import base64
import math
import re
import struct
from decimal import Decimal

Scalar = str | bool | int | float | None

TAG = "tag:yaml.org,2002:"

_INT64 = range(-(2**63), 2**63)
_WORDS: dict[str, Scalar] = {
    spelling: value
    for words, value in (
        (("y", "yes", "true", "on"), True),
        (("n", "no", "false", "off"), False),
        (("", "~", "null"), None),
    )
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_WORDS |= dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan)
_WORDS |= {f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")}

_INTEGERS = (
    (re.compile(r"[-+]?0[xX][0-9a-fA-F]++"), 16),
    (re.compile(r"[-+]?0[oO]?[0-7]++"), 8),
    (re.compile(r"[-+]?0[bB][01]++|0b[-+][01]++"), 2),
    (re.compile(r"[-+]?(?:0|[1-9][0-9]{0,19})"), 10),
)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_FRACTION = re.compile(r"\.[0-9]++(?>(?:_[0-9]++)*)(?:[eE][-+]?[0-9]++(?>(?:_[0-9]++)*))?")
_TIMESTAMP = re.compile(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt ].+)?")
_TAGGED: dict[str, tuple[type, ...]] = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}


def plain_value(text: str) -> Scalar:
    """Return the value of a scalar that has no quotes and no tag. Dates, times and `12:30` are text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    for pattern, base in _INTEGERS:
        if text[0] != "." and pattern.fullmatch(digits):
            number = int(digits.removeprefix("0b") if base == 2 else digits, base)
            if number in _INT64 or (0 < number < 2**64 and text[0] != "+"):
                return number
    is_float = _FRACTION.fullmatch(text) if text[0] == "." else _FLOAT.fullmatch(digits)
    return float(digits) if is_float and math.isfinite(float(digits)) else text


def tagged_value(text: str, tag: str) -> Scalar:
    """Return the value of a scalar with a tag, or raise ValueError if it does not fit. An unknown tag means text."""
    name = tag.removeprefix(TAG) if tag.startswith(TAG) else ""
    if name == "binary":
        try:
            content = base64.b64decode(re.sub(r"[\r\n]", "", text), validate=True)
        except ValueError:
            raise ValueError("a !!binary value is not base64") from None
        return valid_unicode(content.decode(errors="surrogateescape"))
    value = plain_value(text) if name in _TAGGED else text
    if type(value) not in _TAGGED.get(name, (str,)) or (name == "timestamp" and not _TIMESTAMP.fullmatch(text)):
        raise ValueError(f"a value does not fit its tag, !!{name}")
    return float(value) if name == "float" and isinstance(value, int) else value


def valid_unicode(text: str) -> str:
    """Return `text` with the replacement character for each lone surrogate, as Go writes it."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def json_number(number: int | float) -> int | float:
    """Return the number as it is sent: an integer if it is whole and fits 64 bits. Raise ValueError for infinity."""
    if isinstance(number, int):
        return number if number in _INT64 else float(number)
    if not math.isfinite(number):
        raise ValueError("JSON has no infinity and no NaN; put the value in quotes if it is text")
    whole = int(Decimal(repr(number))) if number.is_integer() else None
    return whole if whole is not None and whole in _INT64 else number


def json_key(key: object) -> str:
    """Return the text that a key is sent as: `on` is "true" and `0x10` is "16". Raise ValueError if it has none."""
    if isinstance(key, str):
        return key
    if isinstance(key, bool) or (isinstance(key, int) and key in _INT64):
        return str(key).lower()
    if isinstance(key, float):
        return _float_key(key)
    what = "null" if key is None else "so large a number" if isinstance(key, int) else "a list or a mapping"
    raise ValueError(f"a key cannot be {what}; put it in quotes if it is text")


def _float_key(number: float) -> str:
    """Return the fewest digits that identify the nearest 32-bit float, in Go's %g notation."""
    single = _single(number)
    if not math.isfinite(single):
        return str(single).replace("inf", ".inf").replace("nan", ".nan")
    shortest = next(text for digits in range(9) if _single(float(text := f"{single:.{digits}e}")) == single)
    return format(Decimal(shortest), "f") if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _single(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
