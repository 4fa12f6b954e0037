"""Checks Teams cards against Microsoft's schema for Adaptive Cards."""

import json
from functools import cache
from pathlib import Path

import jsonschema

SCHEMA = Path(__file__).parent / "specs" / "adaptive-card-1.5.schema.json"


@cache
def _validator():
    return jsonschema.Draft6Validator(json.loads(SCHEMA.read_text(encoding="utf-8")))


@cache
def _validate(card):
    """Takes the card as JSON text, so that one which many tests share is checked once."""
    _validator().validate(json.loads(card))


def validate_cards(versions):
    """Raise ValidationError if any of these versions of messages holds a card that breaks the schema."""
    for version in versions:
        if version.card:
            _validate(json.dumps(version.card))


def validate_all_cards(teams):
    validate_cards(version for message in teams.transcript for version in message.versions)
