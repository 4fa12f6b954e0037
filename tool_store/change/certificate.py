"""`certificate`: approve or deny a CertificateSigningRequest."""

from typing import Literal

from cluster.objects import condition, dig
from cluster.operations import Patch
from core.errors import KubehandError
from core.ref import Ref
from tool_store.arguments import NO_SELECTORS, Hidden, Selection
from tool_store.context import Context
from tool_store.read.selection import targets
from tool_store.result import Proposal
from tool_store.tool import tool


class CertificateArguments(Selection):
    unsupported = ("namespace", *NO_SELECTORS)

    kind: Hidden[str] = "certificatesigningrequests"
    action: Literal["approve", "deny"]
    names: tuple[str, ...]


@tool
def certificate(context: Context, arguments: CertificateArguments) -> Proposal:
    """Approve or deny certificate signing requests."""
    verdict = "Approved" if arguments.action == "approve" else "Denied"
    proposed, notes = [], []
    for request in targets(context, arguments):
        target = Ref.of(request)
        if target.kind != "CertificateSigningRequest":
            raise KubehandError(f"{target} is not a certificate signing request.")
        if decided := condition(request, "Approved") or condition(request, "Denied"):
            raise KubehandError(f"{target} is already {decided['type'].lower()}, and that is final.")
        added = {"type": verdict, "status": "True", "reason": f"Kubehand{arguments.action.capitalize()}"}
        body = {"status": {"conditions": [*dig(request, "status", "conditions", default=()), added]}}
        proposed.append(Patch(target=target, style="merge", body=body, subresource="approval"))
        spec = request["spec"]
        notes.append(f"{target.name} was requested by {spec.get('username')}, to be signed by {spec['signerName']}.")
    return Proposal(tuple(proposed), tuple(notes))
