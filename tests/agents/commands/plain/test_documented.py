"""The examples in the tables of docs/what-you-can-say.md do what their section says."""

import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[4] / "docs" / "what-you-can-say.md").read_text()
EXPECTED = {
    "Find out what is wrong": r"answered (diagnose|timeline)\(",
    "Look": r"answered|failed (metrics|promql|logs)\(",  # the lab has no metrics, and a simulated node no logs
    "Change": r"plan ",
    "What never becomes a plan": r"not understood|question",
}
EXAMPLES = [
    (section.partition("\n")[0], example)
    for section in PAGE.split("\n## ")
    for cell in re.findall(r"(?m)^\| (`.*?) \|", section)
    for example in re.findall(r"`([^`]+)`", cell)
]


@pytest.mark.parametrize(("section", "example"), EXAMPLES, ids=[example for _, example in EXAMPLES])
def test_a_documented_example_works(shop, section, example):
    meaning = shop.meaning(example)
    assert re.match(EXPECTED[section], meaning), f"{example} => {meaning[:230]}"
