import json

import pytest

from core.errors import KubehandError
from tool_store.read.jsonpath import Template


@pytest.mark.parametrize("template", ["{.a", "{end}", "{.a[x]}", "{.a[?(@.b==c)]}", "{.a b}", "{" + ".a" * 600 + "}"])
def test_a_broken_jsonpath_is_an_error(template):
    with pytest.raises(KubehandError, match="is not valid"):
        Template(template)


@pytest.mark.parametrize(
    "template", ["{" + "[0,0,0,0]" * 30 + "}", "{range [0,0,0,0]}" * 30 + "{.x}"], ids=["path", "range"]
)
def test_a_jsonpath_that_multiplies_its_matches_is_stopped(template, monkeypatch):
    monkeypatch.setattr("tool_store.read.jsonpath.MAX_WORK", 10_000)
    nested = json.loads("[" * 40 + "]" * 40)
    with pytest.raises(KubehandError, match="matches too much"):
        Template(template).render(nested)
