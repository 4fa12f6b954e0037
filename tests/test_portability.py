import re
from pathlib import Path


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5, which Debian 12 ships, matches `(?:x)*+` wrongly. `(?>(?:x)*)` means the same."""
    sources = [
        file for marker in Path(__file__).parents[1].glob("*/__init__.py") for file in marker.parent.rglob("*.py")
    ]
    assert sources
    assert not [file for file in sources if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", file.read_text())]
