"""Generated YAML goes through Kubehand's reader and through the lab's real kubectl, which must agree.

Each case is a file, and one run of `kubectl label --local` reads a whole folder of them, going on after errors.
"""

import json
import random
from collections import defaultdict

import pytest

from core.yaml_text import YamlError, dump, load_documents

SEED = 14
WORDS = "y Y n N yes No oN OFF off true tRUE ~ null Null nULL .inf -.Inf +.INF .nan .NaN -.nan inf = << 2024-01-02"
PIECES = [*"0011789", *"__..+-:", *"eExXoObB", "0x", "0o", "0b", "e+", "e-", "fF", "12:30", "9223372036854775808"]
TAGS = ["!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!", "!own"]
AWKWARD = [*"ay 1\n\n\t#:-'\"\\|>&*!%@`{[,?", "---", "...", "\r", "\x85", "\u2028", "\ufeff", "\xa0", "😀", "“", "\x7f"]


def scalar(rng):
    if rng.random() < 0.15:
        return rng.choice(WORDS.split())
    return "".join(rng.choices(PIECES, k=rng.randint(1, 5)))


def head(name):
    return f"apiVersion: test/v1\nkind: Case\nmetadata: {{name: {name}}}\n"


def as_json(name, value, **options):
    return json.dumps({"v": value, "kind": "Case", "metadata": {"name": name}, "apiVersion": "test/v1"}, **options)


def tree(rng, depth=3):
    if depth and (shape := rng.random()) < 0.6:
        items = [tree(rng, depth - 1) for _ in range(rng.randint(0, 3))]
        return items if shape < 0.25 else {text(rng): item for item in items}
    return rng.choice([text(rng), text(rng), None, True, rng.randint(-(2**63), 2**63 - 1), rng.random() * 1e-7, 1e30])


def text(rng):
    return scalar(rng) if rng.random() < 0.5 else "".join(rng.choices(AWKWARD, k=rng.randint(0, 5)))


def scalars(rng, name):
    return f"{head(name)}v: {scalar(rng)}\n"


def tags(rng, name):
    return f"{head(name)}v: {rng.choice(TAGS)} {rng.choice(['%s', '%r']) % scalar(rng)}\n"


def keys(rng, name):
    return f"{head(name)}v:\n  {scalar(rng)}: 1\n"


def merges(rng, name):
    lines = []
    for index in range(4):
        entries = [f"{rng.choice('abc')}: {rng.randint(0, 99)}" for _ in range(rng.randint(0, 3))]
        for _ in range(rng.randint(0, 2) if index else 0):
            aliases = [f"*m{rng.randrange(index)}" for _ in range(2)]
            entries.append(rng.choice([f"<<: {aliases[0]}", f"<<: [{', '.join(aliases)}]", f"'<<': {aliases[0]}"]))
        lines.append(f"- &m{index} {{{', '.join(rng.sample(entries, len(entries)))}}}\n")
    return f"v:\n{''.join(lines)}{head(name)}"


def streams(rng, name):
    if rng.random() < 0.5:
        options = {"indent": rng.choice([None, 2, "\t"]), "ensure_ascii": rng.random() < 0.7}
        return rng.choice(["", "\n", " "]).join(as_json(name, tree(rng), **options) for _ in range(rng.randint(1, 3)))
    separators = ["---\n", "--- # next\n", "---  \n", "...\n---\n", "---\n# nothing\n---\n"]
    blocks = ["|\n  a\n\n", "|+\n  a\n  \n\n", ">-\n  a\n  b\n", "a\tb\n", '"it\\\'s"\n', "a\n  b # c\n"]
    whole = "".join(f"{head(name)}v: {rng.choice(blocks)}{rng.choice(separators)}" for _ in range(3))
    return whole.replace("\n", rng.choice(["\n", "\r\n"]))


def read_by_kubectl(lab, folder, cases):
    """Return, by case name, the `v` of each object that kubectl read."""
    for name, content in cases.items():
        (folder / f"{name}.yaml").write_bytes(content.encode())
    printed = lab.kubectl("label", "--local", "-f", str(folder), "unused-", "-o", "json", check=False)
    found = defaultdict(list)
    for obj in json.loads("[" + printed.replace("\n}\n{", "\n},{") + "]", parse_int=go_integer):
        found[obj["metadata"]["name"]].append(obj["v"])
    return found


def go_integer(digits):
    return int(digits) if -(2**63) <= int(digits) < 2**63 else float(digits)


def read_by_kubehand(content):
    try:
        return [document["v"] for document in load_documents(content, on_duplicate=lambda *_: None)]
    except YamlError:
        return []


@pytest.mark.parametrize(("make", "count"), [(scalars, 2000), (tags, 600), (keys, 800), (merges, 150), (streams, 200)])
def test_kubehand_reads_what_kubectl_reads(lab, tmp_path, make, count):
    rng = random.Random(SEED)
    cases = {f"c{index}": make(rng, f"c{index}") for index in range(count)}
    theirs = read_by_kubectl(lab, tmp_path, cases)
    assert len(theirs) > count / 3
    pairs = {case: (read_by_kubehand(case), theirs[name]) for name, case in cases.items()}
    assert {case: pair for case, pair in pairs.items() if len({json.dumps(v, sort_keys=True) for v in pair}) > 1} == {}


def test_kubectl_reads_back_what_kubehand_writes(lab, tmp_path):
    rng = random.Random(SEED)
    values = {f"c{index}": tree(rng) for index in range(1000)}
    theirs = read_by_kubectl(lab, tmp_path, {name: head(name) + dump({"v": value}) for name, value in values.items()})
    assert {name: (value, theirs[name]) for name, value in values.items() if theirs[name] != [value]} == {}
