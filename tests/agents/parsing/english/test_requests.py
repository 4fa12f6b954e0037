"""Requests in several voices, and the examples that Kubehand itself offers, against a live cluster."""

import re
import secrets

import pytest

from tests.agents.parsing.english.tables import NOT_UNDERSTOOD, case, rows


@pytest.mark.parametrize(("messages", "expected"), [case(*row) for row in rows("requests.txt") + rows("examples.txt")])
def test_a_request_is_taken_as_it_was_meant(shop, messages, expected):
    expected, _, request = expected.partition(" && ")
    earlier, thread = len(shop.api_requests()) if request else 0, secrets.token_hex(4)
    *_, said = (shop.says(message, thread) for message in messages.split(" >> "))
    pattern = r"(?!proposed)\w+" if expected == "NO" else expected.replace("NOT UNDERSTOOD", NOT_UNDERSTOOD)
    assert re.match(rf"(?:{pattern})(?![\w-])", said), said  # "to 1" is not "to 10"
    assert not request or re.search(request, "\n".join(shop.api_requests()[earlier:]))
