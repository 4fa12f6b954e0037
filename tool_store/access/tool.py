"""The `rbac` tool: four questions about access behind one small schema."""

from typing import Literal

from pydantic import Field

from cluster.rbac import parse_denial
from core.errors import KubehandError
from core.reply import paragraph
from tool_store.access.listings import own_rights, rights_of, who_can
from tool_store.access.questions import party_for, party_of, permission_of, verbs_meant
from tool_store.access.verdicts import other_cause, verdict
from tool_store.arguments import EVERYWHERE, NO_SELECTORS, Hidden, Selection
from tool_store.context import Context
from tool_store.read.selection import require_namespace
from tool_store.result import Facts
from tool_store.tool import tool


class Rbac(Selection):
    unsupported = NO_SELECTORS

    ask: Literal["can", "who", "list", "why"] = "can"
    verb: str = ""
    kind: str = Field("", description="pods, pods/exec...")
    subject: str = Field("", description="USER, group:NAME or sa:NS/NAME; empty: the asker")
    message: str = Field("", description="A Forbidden error, for why")
    raw: Hidden[bool] = False


@tool
def rbac(context: Context, arguments: Rbac) -> Facts:
    """Can a subject do something, who can, list a subject's rights, or why it was denied and the smallest grant."""
    everywhere = arguments.namespace == EVERYWHERE
    context = context if everywhere else context.at(namespace=arguments.namespace)
    if arguments.message and (arguments.ask == "why" or not arguments.verb):
        if denial := parse_denial(arguments.message):
            return verdict(context, party_for(context, denial[0]), denial[1], raw=False, explain=True)
        if advice := other_cause(arguments.message):
            return Facts(cluster=context.cluster, headline="that denial is not from RBAC", parts=(paragraph(advice),))
        if not arguments.verb:
            raise KubehandError('Paste the whole error, with its "User ... cannot ...", or name the verb and resource.')
    named = "" if everywhere else context.namespace or ""
    if arguments.ask == "who":
        require_namespace(context.reader, named)
        permission = permission_of(context, arguments.verb, arguments.kind, arguments.only_name(), named or EVERYWHERE)
        anywhere = permission.namespace == EVERYWHERE
        verbs = verbs_meant(arguments.verb, permission)
        return who_can(context, permission._replace(namespace="") if anywhere else permission, verbs, anywhere)
    party = party_of(context, arguments.subject)
    if arguments.ask == "list":
        if arguments.kind or arguments.names:
            raise KubehandError("A list of rights covers every kind; to ask about one, name a verb as well.")
        if party.is_asker:
            return own_rights(context, party, arguments.raw)
        return rights_of(context, party, "" if party.subject.namespace == named else named)
    namespace = "" if everywhere else named or party.subject.namespace or context.kubectl_namespace
    permission = permission_of(context, arguments.verb, arguments.kind, arguments.only_name(), namespace)
    return verdict(context, party, permission, arguments.raw, explain=arguments.ask == "why")
