"""Reading and writing YAML, with no lab. `test_yaml_against_kubectl.py` holds the same rules to the real kubectl."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.config_file import read_config
from core.yaml_files import load_own_file
from core.yaml_text import YamlError, dump, load_documents

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
MERGES = f"a: &a {{{', '.join(f'k{n}: 1' for n in range(400))}}}\nb: {{<<: [{'*a, ' * 400}]}}"

texts = st.text() | st.text("0123456789_.:+-eExXoObByYnN~<= \n#'\\", max_size=6)
numbers = st.integers(-(2**63), 2**63 - 1) | st.floats(-1e15, 1e15) | st.floats(1e19, 1e300)
values = st.recursive(
    texts | numbers | st.booleans() | st.none(), lambda inner: st.lists(inner) | st.dictionaries(texts, inner)
)


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        *((word, True) for word in ("y", "Y", "yes", "On", "TRUE", "!!bool 'yes'")),
        *((word, False) for word in ("n", "N", "NO", "off", "False")),
        *((word, None) for word in ("", "~", "null", "NULL")),
        *((text, text) for text in ("12:30", "1:2:3.5", "yEs", "2024-01-02", "=", "<<", "1e999", "0x", "_1", "a\tb")),
        *[("1e3", 1000), ("0o17", 15), ("017", 15), ("08", 8), ("0X1f", 31), ("-0b11", -3), ("1_0_", 10), ("1.0", 1)],
        *[(".5", 0.5), ("1.10", 1.1), ("1e-2", 0.01), ("9223372036854775808", 2.0**63), ("9" * 5000, "9" * 5000)],
        *[("!!str 12", "12"), ("! y", "y"), ("!Ref 1", "1"), ("!!binary aGk=", "hi"), ("!!int '7'", 7)],
        ("!!python/object:os.system x", "x"),
        (r""""it\'s" """, "it's"),
        (r"""['a\', b\'c]""", ["a\\", "b\\'c"]),
        ("{on: a, 0x10: b, 1.50: c, 1e6: d, 'y': e}", {"true": "a", "16": "b", "1.5": "c", "1e+06": "d", "y": "e"}),
        ("{a: 1, <<: {a: 2, b: 2}, b: 3}", {"a": 2, "b": 3}),
        ("{<<: [{a: 1}, {a: 2, b: 2}]}", {"a": 1, "b": 2}),
        ("[&a 1, &a 2, *a]", [1, 2, 2]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_values_are_kubectls(typed, value):
    assert repr(load_documents(f"v: {typed}")) == repr([{"v": value}])


@pytest.mark.parametrize(
    ("text", "documents"),
    [
        ('{"a":\t"\\ud83d\\ude00\\/"}', [{"a": "😀/"}]),
        ('{"a": 1}{"a": 2}\n{"a": 3}\n---\na: 4', [{"a": number} for number in (1, 2, 3, 4)]),
        ('{"a": 1} # one', [{"a": 1}]),
        ('"a": 1', [{"a": 1}]),
        ("\ufeff--- # first\r\na: 1\r\n...\r\n---\r\n# none\r\n---\r\nnull\r\n", [{"a": 1}]),
    ],
)
def test_documents(text, documents):
    assert load_documents(text) == documents


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ("a: 1\nb: 2\na: 3", 3, "appears twice"),
        ('{"a": 1}\n{"a": 1, "a": 2}', 2, "appears twice"),
        ("a: 1\nb: 'open\nc: 2\n", 2, "end of stream"),
        ("a: 1\n---\nb:\n  - 1\n c: 2", 5, "expected"),
        ("a: 1\nb: \x07", 2, "control character"),
        ("a: 1\nb: [-.inf]", 2, "infinity"),
        ("a: 1\n~: 2", 2, "cannot be null"),
        ("a: !!int x", 1, "tag"),
        ("a: !!binary '*'", 1, "base64"),
        ("a: 1\n<<: 2", 2, "takes a mapping"),
        ("a: &a 1\n---\nb: *a", 3, "no anchor"),
        ("a: 1\n--- b", 2, "only a comment"),
        ("a: 1\n...\nb: 2", 3, "document start"),
        ("a: &a [*a]", 1, "expands"),
        (BOMB, 1, "expands"),
        (MERGES, 2, "expands"),
        (f"a: &a {'x' * 10_000}\nb: &b [{'*a, ' * 50}]\nc: [{'*b, ' * 50}]", 1, "characters"),
        ("[" * 5000, 1, "nested"),
        ("[" * 300 + "]" * 300, 1, "nested"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_broken_yaml_names_its_line(text, line, problem):
    with pytest.raises(YamlError, match=problem) as raised:
        load_documents(text)
    assert raised.value.line == line


def test_kubehands_own_files_keep_their_names():
    text = "y: {n: [y, n, 1e3, 0o17, 08], on: yes, 010: 2024-01-02}"
    assert load_own_file(text) == [{"y": {"n": ["y", "n", "1e3", "0o17", "08"], "on": True, "010": "2024-01-02"}}]


@pytest.mark.parametrize("text", ["a: 1\na: 2", "a: !!python/object:os.system x", BOMB], ids=range(3))
def test_kubehands_own_files_refuse_what_is_ambiguous_or_too_large(text):
    with pytest.raises(YamlError):
        load_own_file(text)


@given(values)
def test_what_is_dumped_loads_back(value):
    text = dump({"value": value})
    assert load_documents(text) == load_own_file(text) == [{"value": value}]


@given(values, st.booleans())
def test_json_loads_as_json(value, escaped):
    assert load_documents(json.dumps({"value": value}, ensure_ascii=escaped) * 2) == [{"value": value}] * 2


def test_dumped_items_can_follow_one_another():
    assert load_documents(dump([{"a": "text\n\n"}]) + dump([{"b": 1}])) == [[{"a": "text\n\n"}, {"b": 1}]]


def test_a_config_keeps_names_that_kubectl_would_read_as_booleans_or_numbers(tmp_path):
    (path := tmp_path / "kubehand.yaml").write_text(
        "version: 1\nclusters: {n: {context: 1e3}}\npeople: {y: {user: y, terminal: 0o17}}\nrules: [{approvers: [y]}]\n"
    )
    config = read_config(path)
    assert (config.clusters["n"].context, config.people["y"].user, config.rules[0].approvers) == ("1e3", "y", ("y",))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a:\n\tb: 1", "line 2: it is indented with a tab"),
        ("```yaml\na: 1\n```", "line 1: it has a code fence"),
        ("a:\xa01\nb: 2", "line 1: it has a hard space"),
    ],
)
def test_a_pasted_character_that_breaks_one_of_kubehands_own_files_is_named(text, said):
    with pytest.raises(YamlError, match=said):
        load_own_file(text)
