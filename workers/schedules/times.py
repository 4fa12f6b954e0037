"""Reads a timetable out of a sentence, wherever in it the pieces are, and leaves the rest as it was typed."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from core.errors import KubehandError, Question
from core.timing import Timing, checked_cron
from workers.schedules.zones import take_zone

_DAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_DAY = r"(?:sun|mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?)(?:days?)?"
_SPAN = (
    r"(?:week ?days?|weeknights?|work ?days?|(?:working|business) days?|week-?ends?"
    rf"|{_DAY}(?: ?(?:-|–|to|through|thru) ?{_DAY})?)"
)
_SPANS = rf"{_SPAN}(?:(?:,? (?:and|&|or) |, ?|/| ){_SPAN})*"
_WORDS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {word: number for number, word in enumerate(_WORDS, 1)} | {"fifteen": 15, "twenty": 20, "thirty": 30}
_NUMBER = rf"(?:\d+|{'|'.join(_NUMBERS)})"
_HALF = r"(?: ?[ap]\.?m\b\.?)"
_CLOCK = (
    rf"(?:noon|midday|midnight|(?:half past |quarter (?:past|to) )?{_NUMBER}(?:[:.h]\d\d)?(?: o'?clock|h)?{_HALF}?)"
)
_SURE_CLOCK = rf"(?:noon|midday|midnight|\d+(?:[:.]\d\d)?{_HALF}|\d+[:.h]\d\d)"
_MORE_CLOCKS = rf"(?:(?:,? (?:and|&) (?:at )?|, ?){_CLOCK})*"
_PARTS = {"morning": 9, "lunchtime": 12, "afternoon": 14, "evening": 18, "night": 22}
_PART = f"(?:{'|'.join(_PARTS)})"
_EVERY = r"(?:every|each)(?: single)?"
_NTH = {"first": "#1", "1st": "#1", "second": "#2", "2nd": "#2", "third": "#3", "3rd": "#3", "last": "L"}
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


@dataclass
class _Sentence:
    text: str
    hints: set[str] = field(default_factory=set)  # parts of the day

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.search(rf"(?<![\w/=:.-])(?:{pattern})(?![\w/=-])", self.text, re.IGNORECASE):
            self.text = f"{self.text[: found.start()]} {self.text[found.end() :]}"
            self.hints |= {part for part in _PARTS if part in found[0].lower()}
        return found


def take_timing(text: str) -> tuple[Timing, bool, str]:
    """The timetable, whether its zone was named, and the rest of the text."""
    zone, text = take_zone(text)
    sentence = _Sentence(text)
    if written := sentence.take(
        rf"(?:(?:on|at|with|using) )?(?:(?:the )?(?:cron|schedule):? )?[\"'`]?({_CRON})[\"'`]?"
    ):
        crons = [written[1]]
    else:
        crons = _spoken(sentence)
    try:
        return Timing(crons=tuple(map(checked_cron, crons)), zone=zone or "UTC"), bool(zone), sentence.text
    except ValueError as error:
        raise KubehandError(f"I cannot keep to that timetable: {error}.") from None


def _spoken(sentence: _Sentence) -> list[str]:
    skipping = rf"(?:other|{_NUMBER}) (?:days?|weeks?|months?|{_DAY})|fortnight|\d+d"
    if sentence.take(rf"{_EVERY} (?:{skipping})|fortnightly|biweekly"):
        raise Question('I repeat by the clock and the calendar, so name the days: "every Monday and Thursday at 9".')
    interval, calendar = _interval(sentence), _calendar(sentence)
    clocks = [_within_hours(sentence, *interval)] if interval else _times_of_day(sentence)
    if RECURS.search(sentence.text):
        raise Question('I could not follow that timetable. Try "every weekday at 9am Berlin time".')
    return [f"{clock} {calendar}" for clock in clocks]


def _times_of_day(sentence: _Sentence) -> list[str]:
    twice = sentence.take(r"twice (?:a day|per day|daily)")
    sentence.take(rf"{_EVERY} (?:day|{_PART}(?: and {_PART})?)|daily|nightly|once (?:a|per) day")
    sentence.take(rf"(?:in the|at) {_PART}s?|first thing")
    hours: defaultdict[int, set[int]] = defaultdict(set)
    for hour, minute in _times(sentence) or [(hour, 0) for hour in _usual_hours(sentence, bool(twice))]:
        hours[minute].add(hour)
    return [f"{minute} {','.join(map(str, sorted(each)))}" for minute, each in hours.items()]


def _usual_hours(sentence: _Sentence, twice: bool) -> list[int]:
    return [9, 17] if twice else [_PARTS[part] for part in sentence.hints] or [9]


def _interval(sentence: _Sentence) -> tuple[str, int] | None:
    """The cron field for minutes, and the step in hours."""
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
    first, last = 0, 23
    if found := sentence.take(rf"(?:between |from )?({_CLOCK}) ?(?:and|to|until|till|-|–) ?({_CLOCK})"):
        first, last = _clock(found[1], set())[0], _clock(found[2], set())[0]
        last += 12 if last <= first < last + 12 < 24 and "am" not in found[2].lower() else 0
    elif sentence.take(r"(?:during|in) (?:business|working|work|office) hours"):
        first, last = 9, 17
    if (first, last) == (0, 23):
        return f"{minute} {'*' if step == 1 else '0' if step == 24 else f'*/{step}'}"
    last = (last - (minute != "0")) % 24  # "until 5" does not include 5:30
    if first > last:
        return f"{minute} {','.join(str(hour % 24) for hour in range(first, last + 25, step))}"
    return f"{minute} {first}-{last}" + (f"/{step}" if step > 1 else "")


def _calendar(sentence: _Sentence) -> str:
    """The last three cron fields."""
    opening = rf"(?:(?:on|{_EVERY}) )?(?:the )?"
    if found := sentence.take(rf"{opening}({'|'.join(_NTH)}) ({_DAY}) {_OF_THE_MONTH}"):
        return f"* * {_day(found[2])}{_NTH[found[1].lower()]}"
    monthly = sentence.take(rf"monthly|(?<!of ){_EVERY} month|once (?:a|per) month")
    date = r"(?:first|last|\d\d?(?:st|nd|rd|th))"
    if found := sentence.take(
        rf"{opening}({date}(?: and (?:the )?{date})?)(?: day)?(?: {_OF_THE_MONTH}){'?' * bool(monthly)}"
    ):
        dates = re.findall(r"first|last|\d+", found[1].lower())
        return ",".join({"first": "1", "last": "L"}.get(each, each) for each in dates) + " * *"
    if monthly:
        return "1 * *"
    left_out = sentence.take(rf"(?:except|but not|not|excluding|apart from) (?:on |at |for )?(?:the )?({_SPANS})")
    weekly = sentence.take(rf"weekly|{_EVERY} week(?! ?day)|once (?:a|per) week")
    named = sentence.take(rf"(?:only )?(?:(?:on|at|{_EVERY}) )?(?:the )?({_SPANS})(?: {_PART}s?)?(?: only)?")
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
    if len(times) == 2 and clocks[1].isdecimal() and times[1][0] < times[0][0] <= 12:
        times[1] = (times[1][0] + 12, 0)  # "at 9 and 5"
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
    if half or (late and hour < 12):
        hour = hour % 12 + (0 if half and half[1] == "a" else 12)
    shift = 30 if "half" in text else 15 if "quarter past" in text else -15 if "quarter to" in text else 0
    return divmod((hour * 60 + minute + shift) % 1440, 60)


def _number(text: str) -> int:
    return _NUMBERS.get(text.lower()) or int(text)
