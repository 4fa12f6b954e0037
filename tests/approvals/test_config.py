"""The config file: its schema, its documented example, and mistakes that would otherwise weaken a rule silently."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from core.config_file import json_schema, read_config
from core.errors import KubehandError

DOCS = Path(__file__).parents[2] / "docs"
START = "clusters: {prod: {}}\npeople:\n  ann: {user: ann}\nrules:\n"


def test_the_schema_is_current_and_the_documented_example_fits_it(tmp_path):
    schema = json.loads((DOCS / "config.schema.json").read_text())
    assert schema == json_schema(), "docs/configuration.md has the command that rewrites it"
    example = re.search(r"(?s)```yaml\n(.*?)```", (DOCS / "configuration.md").read_text())[1]
    jsonschema.validate(yaml.safe_load(example), schema)
    (tmp_path / "c.yaml").write_text(example)
    assert read_config(tmp_path / "c.yaml").break_glass


def test_every_setting_is_on_the_configuration_page():
    page, schema = (DOCS / "configuration.md").read_text(), json_schema()
    models = [schema, *(schema["$defs"][name] for name in ("Cluster", "Person", "Channel", "Rule"))]
    assert not [name for model in models for name in model["properties"] if f"`{name}`" not in page]


@pytest.mark.parametrize(
    ("rest", "problem"),
    [
        ("- deny: true\n  kinds: Deploymnet", "line 6.*did you mean deployment"),
        ("- deny: true\n  kinds: Secret, ConfigMap", "line 6.*no kind can match"),
        ("- deny: true\n  namespaces: Prod", "line 6.*no namespace can match"),
        ("- deny: true\n  namespaces: []", "line 6.*matches nothing"),
        ("- deny: true\n  verbs: [remove]", "line 6.*'delete'"),
        ("- deny: true\n  programs: rm", "line 6.*list what may run"),
        ("- approvers: ann\n- approvers: ann\n  kinds: Secret", "line 6.*rule 1 matches first"),
        ("- approvers: anne", "line 5.*Did you mean ann"),
        ("- approvers: ann\n  aprovals: 2", "line 6.*Did you mean approvals"),
        ("- approvers: ann\n  run_as: {user: x, groups: 'system:masters'}", "line 6.*never impersonates"),
        ("- approvers: ann\nbreak_glass: {people: bob}", "line 6.*bob is not under"),
        ("- approvers: ann\n  expires: 2d", "line 6: rules.expires: it must be at most 24h"),
        ("- approvers: ann\n  run_as: fixer", "line 6: rules.run_as: write it as `name: value` pairs"),
        ("- approvers: ann\n  run_as: {groups: x}", "line 6: rules.run_as.user: it is required"),
        ("- approvers: ann\nchannels:\n- match: #shop", "line 7: channels.match: it has no value.*# starts a comment"),
        ("- approvers: ann\nchannels: [shop]", "line 6: channels: write each entry as"),
        ("- approvers: ann\nchannels:\n- {match: x, namespaces: 'a, b'}", "line 7.*no namespace can match"),
    ],
)
def test_a_mistake_is_reported_with_its_line(tmp_path, rest, problem):
    (tmp_path / "c.yaml").write_text(START + rest)
    with pytest.raises(KubehandError, match=problem):
        read_config(tmp_path / "c.yaml")
