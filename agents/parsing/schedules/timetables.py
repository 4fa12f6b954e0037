"""Reads a timetable out of a sentence, wherever in it the pieces are, and leaves the rest as it was typed."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from agents.parsing.schedules.zones import take_zone
from agents.parsing.times import NUMBERS
from core.errors import KubehandError, Question
from core.timetable import Timetable
from core.timing import Timing, checked_cron

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_DAY = r"(?:sun|mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?)(?:days?)?"
_SPAN = (
    r"(?:week ?days?|weeknights?|work ?days?|(?:working|business) days?|week-?ends?"
    rf"|{_DAY}(?: ?(?:-|–|to|through|thru) ?{_DAY})?)"
)
_SPANS = rf"{_SPAN}(?:(?:,? (?:and|&|or) |, ?|/| ){_SPAN})*"
_NUMBER = rf"(?:\d+|{'|'.join(sorted(NUMBERS, key=len, reverse=True))})"
_HALF = r"(?: ?[ap]\.?m\b\.?)"
_CLOCK = (
    rf"(?:noon|midday|midnight|(?:half past |quarter (?:past|to) )?{_NUMBER}(?:[:.h]\d\d)?(?: o'?clock|h)?{_HALF}?)"
)
_SURE_CLOCK = rf"(?:noon|midday|midnight|\d+(?:[:.]\d\d)?{_HALF}|\d+[:.h]\d\d)"
_MORE_CLOCKS = rf"(?:(?:,? (?:and|&) (?:at )?|, ?){_CLOCK})*"
_PARTS = {"morning": 9, "lunchtime": 12, "afternoon": 14, "evening": 18, "night": 22}
_PART = f"(?:{'|'.join(_PARTS)})"
_EVERY = r"(?:every|each)(?: single)?"
_EVERY_DAY = rf"{_EVERY} (?:day|{_PART}(?: and {_PART})?)|once (?:a|per) day"
_LONE_DAY = rf"(?!\w+days){_DAY}"
_NTH = {
    word: f"#{number}"
    for number, words in enumerate(("first 1st", "second 2nd", "third 3rd", "fourth 4th"), 1)
    for word in words.split()
} | {"last": "L"}
_OF_THE_MONTH = r"of (?:the|every|each) month"
_CRON = r"[\d*][\d*/,-]* [\d*][\d*/,-]* [\d*Ll][\w*/,-]* [\w*/,-]+ [\w*/,#-]+"

# What only a timetable says. "Daily" and "nightly" are not enough, since things are named so.
RECURS = re.compile(
    rf"(?i)(?<![\w-])(?:{_EVERY} (?:\w+ )?"
    rf"(?:{_SPAN}|{_PART}|(?:day|week|fortnight|month|hour|hr|minute|min|second)s?|\d+(?:[smhd]|mins?|hrs?)|half)"
    r"|(?:once|twice|\w+ times) (?:an?|per) (?:hour|day|week|month)|week ?days|workdays|weekends"
    rf"|(?:mon|tues|wednes|thurs|fri|satur|sun)days|{_DAY} ?(?:-|–|to|through) ?{_DAY}|of the month"
    rf"|(?:cron|schedule|at|on):? [\"'`]?{_CRON})(?![\w-])"
)
ADVERB = re.compile(r"(?i)(?<![\w/=-])(hourly|daily|nightly|weekly|monthly|fortnightly|biweekly)(?![\w/-])")
# A piece of a timetable that is still there once the timetable has been taken out.
STRAY_TIME = re.compile(
    rf"(?i)\b(?:(?:at|from|after|before|until|till) (?:{_CLOCK}|{_DAY})|in the {_PART}s?)(?![\w/-])"
)
NOT_FOLLOWED = 'I could not follow that timetable. Try "every weekday at 9am Berlin time".'


@dataclass
class _Sentence:
    text: str
    hints: set[str] = field(default_factory=set)  # parts of the day
    days_named: bool = True
    times_named: bool = True

    def take(self, pattern: str, unless: str = "") -> re.Match[str] | None:
        """Remove the first match that is not also a match of `unless`, and return it."""
        matches = re.finditer(rf"(?<![\w/=:.-])(?:{pattern})(?![\w/=-])", self.text, re.IGNORECASE)
        if found := next((each for each in matches if not re.fullmatch(unless, each[0], re.IGNORECASE)), None):
            self.text = f"{self.text[: found.start()]} {self.text[found.end() :]}"
            self.hints |= {part for part in _PARTS if re.search(f"(?i)(?<!mid){part}", found[0])}
        return found


def take_timing(text: str) -> tuple[Timetable, str]:
    """Return the timetable, and the rest of the text."""
    zone, text = take_zone(text)
    sentence = _Sentence(text)
    if written := sentence.take(
        rf"(?:(?:on|at|with|using) )?(?:(?:the )?(?:cron|schedule):? )?[\"'`]?({_CRON})[\"'`]?"
    ):
        crons = [written[1]]
    else:
        crons = _spoken(sentence)
    try:
        timing = Timing(crons=tuple(map(checked_cron, crons)), zone=zone or "UTC")
    except ValueError as error:
        raise KubehandError(f"I cannot keep to that timetable: {error}.") from None
    once = bool(re.search(rf"(?i)daily|nightly|weekly|monthly|once|{_EVERY} (?:day|week|month)\b", text))
    named = {"zone_named": bool(zone), "days_named": sentence.days_named, "times_named": sentence.times_named}
    return Timetable(timing=timing, once=once, **named), sentence.text


def _spoken(sentence: _Sentence) -> list[str]:
    skipping = rf"(?:other|{_NUMBER}) (?:days?|weeks?|months?|{_DAY})|fortnight|\d+d"
    if sentence.take(rf"{_EVERY} (?:{skipping})|fortnightly|biweekly"):
        raise Question('I repeat by the clock and the calendar, so name the days: "every Monday and Thursday at 9".')
    interval, each_day = _interval(sentence), sentence.take(_EVERY_DAY)
    calendar = _calendar(sentence, often=bool(interval or each_day))
    twice = not interval and sentence.take(r"twice (?:a day|per day|daily)")
    daily = each_day or (not interval and sentence.take("daily|nightly"))
    sentence.days_named = bool(daily) or calendar != "* * *"
    clocks = [_within_hours(sentence, *interval)] if interval else _times_of_day(sentence, bool(twice))
    if RECURS.search(sentence.text):
        raise Question(NOT_FOLLOWED)
    return [f"{clock} {calendar}" for clock in clocks]


def _times_of_day(sentence: _Sentence, twice: bool) -> list[str]:
    sentence.take(rf"(?:in the|at(?: the)?) {_PART}s?|first thing")
    times = _times(sentence)
    sentence.times_named = bool(times or twice or sentence.hints)
    hours: defaultdict[int, set[int]] = defaultdict(set)
    for hour, minute in times or [(hour, 0) for hour in _usual_hours(sentence, twice)]:
        hours[minute].add(hour)
    return [f"{minute} {','.join(map(str, sorted(each)))}" for minute, each in hours.items()]


def _usual_hours(sentence: _Sentence, twice: bool) -> list[int]:
    return [9, 17] if twice else [_PARTS[part] for part in sentence.hints] or [9]


def _interval(sentence: _Sentence) -> tuple[str, int] | None:
    """Return the cron field for minutes and the step in hours, if the sentence names an interval."""
    if sentence.take(rf"{_EVERY} half[ -](?:an )?hour|half-hourly|twice (?:an|per) hour"):
        return "*/30", 1
    found = sentence.take(rf"{_EVERY} ({_NUMBER}|other)? ?(s|seconds?|m|mins?|minutes?|h|hrs?|hours?)")
    if not (found or sentence.take(r"hourly|once (?:an|per) hour")):
        return None
    amount = 2 if found and found[1] == "other" else _number(found[1]) if found and found[1] else 1
    minutes = amount * {"s": 1 / 60, "m": 1, "h": 60}[found[2][0].lower() if found else "h"]
    if 0 < minutes < 60 and (minutes < 5 or 60 % minutes == 0):
        return f"*/{max(1, int(minutes))}", 1
    if not minutes or minutes % 60 or 24 % (minutes // 60):
        raise Question("That does not divide an hour or a day evenly. Try every 15 or 30 minutes, or 2, 4 or 6 hours.")
    sentence.take("on the hour")
    past = sentence.take(r"at (?::(\d\d)|(\d\d?|half|quarter)(?: minutes)? past(?: the hour)?)")
    minute = (past[1] or past[2]).lower() if past else "0"
    return {"half": "30", "quarter": "15"}.get(minute, minute), int(minutes // 60)


def _within_hours(sentence: _Sentence, minute: str, step: int) -> str:
    first, last, closes = 0, 23, 0
    if found := sentence.take(rf"(?:between |from )?({_CLOCK}) ?(?:and|to|until|till|-|–) ?({_CLOCK})"):
        (first, opens), (last, closes) = _clock(found[1], set()), _clock(found[2], set())
        if (opens or closes) and not minute.isdecimal():
            raise Question('With runs that close together, begin and end on the hour: "from 9 to 5".')
        minute = str(opens) if minute == "0" else minute
        last += 12 if last <= first < last + 12 < 24 and "am" not in found[2].lower() else 0
    elif sentence.take(r"(?:during|in) (?:business|working|work|office) hours"):
        first, last = 9, 17
    if (first, last) == (0, 23):
        if sentence.hints:  # "every hour on weeknights" does not say which hours those are
            raise Question(NOT_FOLLOWED)
        return f"{minute} {'*' if step == 1 else '0' if step == 24 else f'*/{step}'}"
    last = (last - (not minute.isdecimal() or int(minute) > closes)) % 24  # "until 5" does not include 5:30
    if first > last:
        return f"{minute} {','.join(str(hour % 24) for hour in range(first, last + 25, step))}"
    return f"{minute} {first}-{last}" + (f"/{step}" if step > 1 else "")


def _calendar(sentence: _Sentence, often: bool) -> str:
    """Return the last three cron fields. If it runs `often`, a bare "weekly" or "mon" is part of the command."""
    adverb = "weekly|monthly" if often else ""
    monthly = sentence.take(rf"monthly|(?<!of ){_EVERY} month|once (?:a|per) month", unless=adverb)
    opening, ending = rf"(?:(?:on|{_EVERY}) )?(?:the )?", f"(?: {_OF_THE_MONTH}){'?' * bool(monthly)}"
    if found := sentence.take(rf"{opening}({'|'.join(_NTH)}) ({_DAY}){ending}"):
        return f"* * {_day(found[2])}{_NTH[found[1].lower()]}"
    date = r"(?:first|last|\d\d?(?:st|nd|rd|th))"
    if found := sentence.take(rf"{opening}({date}(?: and (?:the )?{date})?)(?: day)?{ending}"):
        dates = re.findall(r"first|last|\d+", found[1].lower())
        return ",".join({"first": "1", "last": "L"}.get(each, each) for each in dates) + " * *"
    if monthly:
        return "1 * *"
    left_out = sentence.take(rf"(?:except|but not|not|excluding|apart from) (?:on |at |for )?(?:the )?({_SPANS})")
    weekly = sentence.take(rf"weekly|{_EVERY} week(?! ?day)|once (?:a|per) week", unless=adverb)
    named = sentence.take(
        rf"(?:only )?(?:(?:on|at|{_EVERY}) )?(?:the )?({_SPANS})(?: {_PART}s?)?(?: only)?",
        unless="" if weekly else _LONE_DAY,
    )
    days = _days(named[1]) if named else {1} if weekly else set(range(7))
    days -= _days(left_out[1]) if left_out else set()
    return "* * " + ("*" if len(days) == 7 else "1-5" if days == {1, 2, 3, 4, 5} else ",".join(map(str, sorted(days))))


def _days(text: str) -> set[int]:
    days: set[int] = set()
    for span in re.findall(rf"\b{_SPAN}\b", text.lower()):
        if re.match("week-?end", span):
            days |= {6, 0}
        elif re.match("week|work|business", span):
            days |= {1, 2, 3, 4, 5}
        else:
            ends = [*map(_day, re.findall(_DAY, span))]
            days |= {(ends[0] + step) % 7 for step in range((ends[-1] - ends[0]) % 7 + 1)}
    return days


def _day(name: str) -> int:
    return _DAYS.index(name[:3].lower())


def _times(sentence: _Sentence) -> list[tuple[int, int]]:
    found = sentence.take(rf"(?:at|@|around|by) ?({_CLOCK}{_MORE_CLOCKS})")
    found = found or sentence.take(rf"(?:for )?({_SURE_CLOCK}{_MORE_CLOCKS})")
    sentence.take("sharp")
    clocks = re.findall(_CLOCK, found[1].lower()) if found else []
    times = [_clock(each, sentence.hints) for each in clocks]
    if len(clocks) == 1:  # "morning and evening at 8"
        return [_clock(clocks[0], {part}) for part in sentence.hints] or times
    for index in range(1, len(times)):  # "at 9, 1 and 5:30" runs on into the afternoon
        hour, minute = times[index]
        if re.fullmatch(r"[1-9]\d?(?:[:.]\d\d)?", clocks[index]) and hour < times[index - 1][0] <= hour + 12 < 24:
            times[index] = hour + 12, minute
    return times


def _clock(text: str, hints: set[str]) -> tuple[int, int]:
    text = text.lower()
    if text in ("noon", "midday", "midnight"):
        return (0 if text == "midnight" else 12), 0
    found = re.search(rf"({_NUMBER})(?:[:.h](\d\d))?", text)
    assert found
    hour, minute = _number(found[1]), int(found[2] or 0)
    if len(found[1]) in (3, 4) and found[1].isdecimal():
        hour, minute = divmod(hour, 100)
    half = re.search(r"([ap])\.?m", text)
    if hour > 23 or minute > 59 or (half and half[1] == "a" and hour > 12):
        raise KubehandError(f"{text} is not a time of day.")
    late = hints and "morning" not in hints and (hour >= 6 or "night" not in hints)
    if hour == 12 and not half and hints == {"night"}:
        hour = 0
    elif half or (late and hour < 12):
        hour = hour % 12 + (0 if half and half[1] == "a" else 12)
    shift = 30 if "half" in text else 15 if "quarter past" in text else -15 if "quarter to" in text else 0
    return divmod((hour * 60 + minute + shift) % 1440, 60)


def _number(text: str) -> int:
    return int(NUMBERS.get(text.lower(), text))
