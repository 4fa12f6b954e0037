"""The check that every Teams test relies on refuses what the schema refuses."""

from types import SimpleNamespace

import pytest
from jsonschema import ValidationError

from tests.card_schema import validate_cards


def version_with(element):
    return SimpleNamespace(card={"type": "AdaptiveCard", "version": "1.5", "body": [element]})


@pytest.mark.parametrize("change", [{"type": "Marquee"}, {"text": 1}, {"colour": "red"}])
def test_a_card_that_breaks_the_schema_is_refused(change):
    block = {"type": "TextBlock", "text": "hello"}
    validate_cards([version_with(block)])
    with pytest.raises(ValidationError):
        validate_cards([version_with(block), version_with(block | change)])
