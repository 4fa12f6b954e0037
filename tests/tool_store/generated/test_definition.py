from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.errors import KubehandError
from tests.saved_tools import SAMPLES, sample
from tool_store.generated.definition import Parameter, read_definition

TYPES = {"text": str, "integer": int, "number": float, "boolean": bool, "quantity": float, "duration": float}


@pytest.mark.parametrize("name", SAMPLES)
def test_what_is_exported_reads_back_the_same(name):
    assert read_definition(sample(name).as_yaml()).digest == sample(name).digest


@pytest.mark.parametrize(
    ("type", "typed", "value"),
    [("quantity", "1Ki", 1024), ("duration", "1h30m", 5400), ("boolean", "No", False), ("number", "1.5", 1.5)],
)
def test_an_argument_reaches_the_code_in_base_units(type, typed, value):
    assert Parameter(name="it", type=type).value_of(typed) == value


@given(st.sampled_from([*TYPES]), st.text("0123456789.-+emGid \n") | st.floats() | st.integers() | st.booleans())
def test_any_argument_is_of_its_type_or_explained(kind, typed):
    with suppress(KubehandError):
        assert type(Parameter(name="it", type=kind).value_of(typed)) is TYPES[kind]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("name: minimum", "name: cluster", "cannot be called cluster"),
        ("name: minimum", "name: label", "same name"),
        ("default: 2", "default: two", "the default does not fit"),
        ("name: pods_without_limits", "name: ../x", "name: String should match"),
        ("continue", "continue  # held:0123456789ab", "masked as a secret"),
        ("examples:", "colour: red\nexamples:", "colour: Extra inputs"),
        ("examples:", "#" * 100_000 + "\nexamples:", "at most 100,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(old, new, reason):
    with pytest.raises(KubehandError, match=reason):
        read_definition(sample().as_yaml().replace(old, new))
