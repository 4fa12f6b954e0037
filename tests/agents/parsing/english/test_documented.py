"""The examples in the tables of docs/what-you-can-say.md do what their section says."""

import re
from pathlib import Path

import pytest

from tests.agents.parsing.english.tables import case

PAGE = (Path(__file__).parents[4] / "docs" / "what-you-can-say.md").read_text()
EXPECTED = {
    "Find out what is wrong": r"answered lab · (.* rules, no model|(\S+ )?\d+ changes in the last)",
    "Look": "answered|failed No Prometheus is configured",
    "Change": "proposed ",
    "What never becomes a plan": "question ",
}
EXAMPLES = [
    case(example, section.partition("\n")[0])
    for section in PAGE.split("\n## ")
    for cell in re.findall(r"(?m)^\| (`.*?) \|", section)
    for example in re.findall(r"`([^`]+)`", cell)
]


@pytest.mark.parametrize(("example", "section"), EXAMPLES)
def test_a_documented_example_works(shop, section, example):
    said = shop.says(example)
    assert re.match(EXPECTED[section], said), said
