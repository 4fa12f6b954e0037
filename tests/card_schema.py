"""Microsoft's schema for Adaptive Cards, which is not ours to keep in this repository."""

import json
from functools import cache
from pathlib import Path

import jsonschema

SCHEMA = Path(__file__).parents[2] / "shared" / "specs" / "adaptive-card-1.5.schema.json"
ABSENT = f"Put schemas/1.5.0/adaptive-card.json of microsoft/AdaptiveCards at ../shared/specs/{SCHEMA.name}."


@cache
def _validator():
    return jsonschema.Draft6Validator(json.loads(SCHEMA.read_text()))


def validate_cards(versions):
    """Does nothing without the schema; the test that is about the schema then skips, and says why."""
    cards = {json.dumps(each.card): each.card for each in versions if each.card}
    for card in cards.values() if SCHEMA.exists() else ():
        _validator().validate(card)


def validate_all_cards(teams):
    validate_cards(version for message in teams.transcript for version in message.versions)
