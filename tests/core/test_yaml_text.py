import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.yaml_text import YamlError, dump, load_documents

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("a: 1\nb: 2\na: 3", 3, "appears twice"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "end of stream"),
        ("a: 1\n---\nb:\n  - 1\n c: 2", 5, "expected"),
        ("a: 1\nb: \x07", 2, "control character"),
        ("a: !!python/object:os.system x", 1, "constructor"),
        ("a: &a [*a]", 1, "expands"),
        (BOMB, 1, "expands"),
        (f"a: &a {'x' * 10_000}\nb: &b [{'*a, ' * 50}]\nc: [{'*b, ' * 50}]", 1, "characters"),
        ("[" * 5000, 1, "nested"),
    ],
    ids=["duplicate", "quote", "indent", "control", "tag", "cycle", "bomb", "long text", "deep"],
)
def test_broken_yaml_names_its_line(text, line, problem):
    with pytest.raises(YamlError, match=problem) as raised:
        load_documents(text)
    assert raised.value.line == line


def test_dates_and_keys_stay_text():
    assert load_documents("---\n80: 2024-01-02\non: =\n---\n") == [{"80": "2024-01-02", "on": "="}]


@given(
    st.recursive(
        st.text() | st.integers() | st.booleans(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)
    )
)
def test_what_is_dumped_loads_back(value):
    assert load_documents(dump({"value": value})) == [{"value": value}]
