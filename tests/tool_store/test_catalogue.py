import importlib
import pkgutil
import subprocess
import sys

import pytest

import tool_store
from agents.models.schemas import schema_of
from core.errors import KubehandError
from tool_store.arguments import Selection
from tool_store.catalogue import MODULE_OF, built_in_tool, built_in_tools
from tool_store.tool import Tool


def test_every_tool_is_listed_under_its_module():
    modules = [importlib.import_module(each.name) for each in pkgutil.walk_packages(tool_store.__path__, "tool_store.")]
    tools = [value for module in modules for value in vars(module).values() if isinstance(value, Tool)]
    assert {(each.name, each.run.__module__) for each in tools} == set(MODULE_OF.items())


def test_finding_one_tool_imports_no_other():
    script = "import sys, tool_store.catalogue as c; c.built_in_tool('get'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(imported) & set(MODULE_OF.values()) == {"tool_store.read.get"}


def test_tools_use_the_shared_names_for_a_target_and_a_time():
    retired = {"all_namespaces", "minutes", "hours", "warnings_only"}
    for tool in built_in_tools().values():
        fields = set(tool.arguments.model_fields)
        assert not fields & retired, tool.name
        assert "names" not in fields or issubclass(tool.arguments, Selection), tool.name


@pytest.mark.parametrize("name", ["events", "diagnose", "timeline", "rbac"])
def test_a_selector_that_a_tool_cannot_honour_is_neither_offered_nor_ignored(name):
    arguments = built_in_tool(name).arguments
    assert "selector" not in schema_of(arguments)["properties"]
    with pytest.raises(KubehandError, match="no selector"):
        arguments(selector="app=cart")
