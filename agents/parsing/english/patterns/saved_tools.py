"""Running and managing saved tools."""

from agents.parsing.candidate import NoMatch
from agents.parsing.english.match import Match
from agents.parsing.english.pattern import Outcome, commands, reads
from core.errors import KubehandError
from core.tool_call import SAVED, ToolCall, call

_TOOL = "([the] [saved|generated] tool {tool:value}|the {tool:value} tool)"
_TOOLS = "[saved|generated|custom|shared] tools"


def _name(match: Match) -> str:
    return str(match["tool"]).lower().replace("-", "_")


@reads(_TOOLS, f"{_TOOLS} (about|matching) {{topic:text}}", f"search {_TOOLS} {{topic:text}}", example="list tools")
def list_tools(match: Match) -> Outcome:
    return call("list_tools", about=match.text("topic") if "topic" in match else "")


@reads(f"[describe|source|code|versions|history] {_TOOL}", example="show tool idle_claims")
def show_tool(match: Match) -> Outcome:
    is_explicit = "_" in _name(match) or match.message.text.lower().startswith("show tool ")
    return (
        call("show_tool", tool_name=_name(match)) if is_explicit or match.lookup.has_saved_tool(_name(match)) else None
    )


@commands("show tool {tool:value} [version] {version:value}", example="show tool idle_claims v1")
def show_version(match: Match) -> Outcome:
    return call("show_tool", tool_name=_name(match), version=match["version"].lower())


@commands(
    f"(run|use|call) {_TOOL} [[with] {{pairs}}] [[in|across] <everywhere>]",
    example="run tool idle_claims namespace=shop",
)
def run_tool(match: Match) -> Outcome:
    given = dict(match.get("pairs", ()))
    if namespace := match.place.namespace or "*" * match.place.everywhere:  # a tool that takes none refuses a name
        given.setdefault("namespace", namespace)
    return ToolCall(tool=SAVED + _name(match), arguments=given, cluster=match.lookup.cluster)


@commands("run {tool:value} [[with] {pairs}] [[in|across] <everywhere>]", example="run idle_claims")
def run_by_bare_name(match: Match) -> Outcome:
    """Only for a name that no Kubernetes object could have, so a tool cannot take over "run backup"."""
    if "_" not in match["tool"]:
        return None
    if not match.lookup.has_saved_tool(_name(match)):
        raise NoMatch(KubehandError(f"There is no tool {_name(match)} here. `list tools` shows what there is."))
    return run_tool.handler(match)


@commands(f"(disable|switch off|turn off) {_TOOL}", example="disable tool idle_claims")
def disable_tool(match: Match) -> Outcome:
    return call("disable_tool", tool_name=_name(match))


@commands(f"(enable|re-enable|switch on|turn on) {_TOOL}", example="enable tool idle_claims")
def enable_tool(match: Match) -> Outcome:
    return call("enable_tool", tool_name=_name(match))


@commands(f"(roll back|revert) {_TOOL} [to [version] {{version:tag}}]", example="roll back tool idle_claims")
def roll_back_tool(match: Match) -> Outcome:
    version = match.get("version", "").removeprefix("v")
    if version and not version.isdecimal():
        return None
    return call("roll_back_tool", tool_name=_name(match), to=int(version) if version else None)


@commands("(delete|remove) [the] [saved|generated] tool {tool:value}", example="delete tool idle_claims")
def delete_tool(match: Match) -> Outcome:
    return call("delete_tool", tool_name=_name(match))


@commands(f"share {_TOOL} [{{digest:value}}]", example="share tool idle_claims")
def share_tool(match: Match) -> Outcome:
    return call("share_tool", tool_name=_name(match), digest=match.get("digest"))


@commands(f"export {_TOOL}", example="export tool idle_claims")
def export_tool(match: Match) -> Outcome:
    return call("export_tool", tool_name=_name(match))
