"""Requests in several voices, against a live cluster."""

import re
import secrets
from pathlib import Path

import pytest

LINES = Path(__file__).with_name("requests.txt").read_text().splitlines()
REQUESTS = [line.rsplit(" => ", 1) for line in LINES if line and not line.startswith("#")]


@pytest.mark.parametrize(("messages", "expected"), REQUESTS, ids=[messages for messages, _ in REQUESTS])
def test_a_request_is_taken_as_it_was_meant(shop, messages, expected):
    thread = secrets.token_hex(4)
    *_, meaning = (shop.meaning(message, thread) for message in messages.split(" >> "))
    assert re.search("^(?!plan)" if expected == "NO" else expected, meaning), f"{messages} => {meaning[:230]}"
    assert "plan" in expected or not meaning.startswith("plan"), f"{messages} => {meaning[:230]}"
