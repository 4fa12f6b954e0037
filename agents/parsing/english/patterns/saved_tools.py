"""Running and managing saved tools. The registry is imported only once a message turns out to be about one."""

import re
import textwrap
from typing import TYPE_CHECKING

from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads
from agents.turn import Turn
from core.errors import KubehandError, Question
from core.redaction import HELD
from core.reply import Listing, Reply
from core.tool_call import ToolCall
from tool_store.context import Context

if TYPE_CHECKING:
    from tool_store.generated.managing import Manager

_TOOL = "([the] [saved|generated] tool {tool:value}|the {tool:value} tool)"
_TOOLS = "[saved|generated|custom|shared] tools"
_IMPORT = re.compile(
    r"(?is)\s*(?:please )?import (?:(?:this|the|a|attached) ){0,2}tool\b(?: with)?((?: +\w+=[^\s`]*)*)"
    r"[ :.]*+\s*+(?:```(?:ya?ml\b)?(.*)```\s*)?"
)


def _manager(context: Context) -> "Manager":
    from tool_store.generated.managing import Manager

    return Manager(context)


def _name(said: Match) -> str:
    return str(said["tool"]).lower().replace("-", "_")


@reads(_TOOLS, f"{_TOOLS} (about|matching) {{topic:text}}", f"search {_TOOLS} {{topic:text}}", example="list tools")
def list_tools(said: Match) -> Outcome:
    return _manager(said.context).overview(said.text("topic") if "topic" in said else "")


@reads(f"[describe|source|code|versions|history] {_TOOL}", example="show tool idle_claims")
def show_tool(said: Match) -> Outcome:
    manager = _manager(said.context)
    is_prose = "_" not in _name(said) and not said.context.request.text.lower().startswith("show tool ")
    return None if is_prose and not manager.registry.scope_of(_name(said)) else manager.show(_name(said))


@commands("show tool {tool:value} [version] {version:value}", example="show tool idle_claims v1")
def show_version(said: Match) -> Outcome:
    return _manager(said.context).show(_name(said), said["version"].lower())


@commands(
    f"(run|use|call) {_TOOL} [[with] {{pairs}}] [[in|across] <everywhere>]",
    example="run tool idle_claims namespace=shop",
)
def run_tool(said: Match) -> Outcome:
    saved, given = _manager(said.context).registry.get(_name(said)), dict(said.get("pairs", ()))
    if said.place.namespace:  # so that a tool with no such parameter says so, rather than cover them all
        given.setdefault("namespace", said.place.namespace)
    elif said.place.everywhere and any(each.name == "namespace" for each in saved.definition.contract.parameters):
        given.setdefault("namespace", "*")
    return ToolCall(tool=f"saved_{saved.name}", arguments=given)


@commands("run {tool:value} [[with] {pairs}] [[in|across] <everywhere>]", example="run idle_claims")
def run_by_bare_name(said: Match) -> Outcome:
    """Only for a name that no Kubernetes object could have, so a tool cannot take over "run backup"."""
    is_a_tool = "_" in said["tool"] and _manager(said.context).registry.scope_of(_name(said))
    return run_tool.handler(said) if is_a_tool else None


@commands(f"(disable|switch off|turn off) {_TOOL}", example="disable tool idle_claims")
def disable_tool(said: Match) -> Outcome:
    return _manager(said.context).disable(_name(said))


@commands(f"(enable|re-enable|switch on|turn on) {_TOOL}", example="enable tool idle_claims")
def enable_tool(said: Match) -> Outcome:
    return _manager(said.context).enable(_name(said))


@commands(f"(roll back|revert) {_TOOL} [to [version] {{version:tag}}]", example="roll back tool idle_claims")
def roll_back_tool(said: Match) -> Outcome:
    version = said.get("version", "").removeprefix("v")
    if version and not version.isdecimal():
        return None
    return _manager(said.context).roll_back(_name(said), int(version) if version else None)


@commands("(delete|remove) [the] [saved|generated] tool {tool:value}", example="delete tool idle_claims")
def delete_tool(said: Match) -> Outcome:
    return _manager(said.context).delete(_name(said))


@commands(f"share {_TOOL} [{{digest:value}}]", example="share tool idle_claims")
def share_tool(said: Match) -> Outcome:
    return _manager(said.context).share(_name(said), said.get("digest", ""))


@commands(f"export {_TOOL}", example="export tool idle_claims")
def export_tool(said: Match) -> Outcome:
    return Reply(headline=f"{_name(said)}.yaml", parts=(Listing(text=_manager(said.context).export(_name(said))),))


def understand_import(context: Context) -> Turn | None:
    """Not a phrasing, since those see neither files nor long messages."""
    if not (found := _IMPORT.fullmatch(context.request.text)):
        return None
    texts = [*context.request.files, *filter(None, [found[2] and textwrap.dedent(found[2])])]
    if len(texts) != 1:
        raise Question("Send `import tool` with one YAML file attached, or with the YAML in a code block.")
    if HELD.search(texts[0]):
        raise KubehandError(
            "Part of that looked like a secret, and was masked on arrival. If it is none, use `kubehand tools import`."
        )
    given = dict(pair.split("=", 1) for pair in found[1].split())
    return Turn(_manager(context).import_(texts[0], given))
