"""Finds a time zone in a sentence: "Europe/Berlin", "Berlin time", "CET", "Pacific" or "UTC+2"."""

import re
import unicodedata
from functools import cache
from zoneinfo import available_timezones

from core.errors import Question

# People who write "EST" in July mean New York's clock, so abbreviations follow daylight saving.
_NICKNAMES = {
    nickname.replace("_", " "): zone
    for zone, nicknames in {
        "UTC": "utc gmt zulu",
        "Europe/London": "bst uk british",
        "Europe/Berlin": "cet cest central_european german germany munich frankfurt hamburg",
        "Europe/Paris": "french france",
        "Europe/Athens": "eet eest",
        "America/New_York": "et est edt eastern us_eastern east_coast ny nyc boston",
        "America/Chicago": "ct cst cdt central us_central austin dallas",
        "America/Denver": "mt mst mdt mountain",
        "America/Los_Angeles": "pt pst pdt pacific us_pacific west_coast la sf san_francisco seattle california",
        "Asia/Kolkata": "ist india indian delhi mumbai bangalore bengaluru",
        "Asia/Shanghai": "beijing china",
        "Asia/Singapore": "sgt",
        "Asia/Tokyo": "jst japan",
        "Australia/Sydney": "aest aedt",
        "Pacific/Auckland": "nzst nzdt nz",
    }.items()
    for nickname in nicknames.split()
}
_NOT_PLACES = ("the", "a", "same", "each", "every", "that", "this", "response", "start")
_OFFSET = re.compile(r"(?i)\(?\b(?:utc|gmt) ?([+-])(\d{1,2})(?::?(\d\d))?\b\)?")
_FULL_NAME = re.compile(r"(?i)(?:\bin )?\(?\b([a-z]+/[a-z_+-]+(?:/[a-z_]+)?)\)?(?: time(?: ?zone)?\b)?")
_BEFORE_TIME = re.compile(r"(?i)((?:[^\W\d]+ ){1,3})time(?: ?zone)?\b\)?")
_AFTER_A_TIME = re.compile(
    r"(?i)(?:\d|\b[ap]\.?m\.?|\d[ap]m|noon|midnight|o'clock|morning|[\"'`]),? "
    r"(?=\(?((?-i:in (?=[A-Z])))?([a-z]+(?: [a-z]+)?)(?![\w/-]))"  # "in Berlin", but "in phoenix" is a namespace
)


def take_zone(text: str) -> tuple[str, str]:
    """Return the zone that the text names, or "", and the text without it."""
    if found := _OFFSET.search(text):
        if int(found[3] or 0) or int(found[2]) > (14 if found[1] == "+" else 12):
            raise Question("Name the place rather than that offset, such as Kolkata time.")
        return f"Etc/GMT{'-' if found[1] == '+' else '+'}{int(found[2])}", _without(text, *found.span())
    for found in _FULL_NAME.finditer(text):
        if zone := _names().get(found[1].lower()):
            return zone, _without(text, *found.span())
    for found in _AFTER_A_TIME.finditer(text):
        for name in (found[2], found[2].partition(" ")[0]):
            end = found.start(2) + len(name)
            if (zone := _names().get(name.lower())) and not re.match(r"(?i) (\w+ )?time", text[end:]):
                return zone, _without(text, found.start(1 if found[1] else 2), end)
    return _before_the_word_time(text)


def _before_the_word_time(text: str) -> tuple[str, str]:
    for found in _BEFORE_TIME.finditer(text):
        words = found[1].lower().split()
        for size in range(len(words), 0, -1):
            name = " ".join(words[-size:])
            unaccented = unicodedata.normalize("NFD", name).encode("ascii", "ignore").decode()
            if zone := _names().get(re.sub(r" (standard|daylight|summer)$", "", unaccented)):
                start = found.end(1) - len(name) - 1
                return zone, _without(text, start - 3 * text[:start].endswith(" in "), found.end())
        if words[-1] not in _NOT_PLACES and "by" not in words:  # "sorted by creation time"
            raise Question(f'I do not know which zone "{words[-1]} time" is; name a city, such as Berlin time.')
    return "", text


@cache
def _names() -> dict[str, str]:
    zones = sorted(zone for zone in available_timezones() if "/" in zone and not zone.startswith("Etc/"))
    cities = {zone.rpartition("/")[2].replace("_", " ").lower(): zone for zone in reversed(zones)}
    return {zone.lower(): zone for zone in zones} | cities | _NICKNAMES


def _without(text: str, start: int, end: int) -> str:
    return f"{text[:start].removesuffix('(')} {text[end:].removeprefix(')')}"
