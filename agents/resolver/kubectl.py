"""Answers what a kubectl command asks of the cluster while it is being resolved. It only reads, and runs dry runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cluster.discovery import Resource
from cluster.errors import ClusterError
from core.ref import Ref
from core.secret_names import MARKER
from core.tool_call import ToolCall
from core.values import Json
from tool_store.arguments import Selection
from tool_store.change.manifests import manifest_objects, placed
from tool_store.context import Context
from tool_store.read.dry_run import DryRunArguments, printed_objects, proposal_of
from tool_store.read.selection import kind_words, targets
from tool_store.read.wrapping import run_wrapped
from tool_store.result import Proposal


@dataclass(frozen=True)
class KubectlResolver:
    """Implements `agents.parsing.kubectl.lookup.KubectlLookup`, which describes each method."""

    context: Context

    @property
    def cluster(self) -> str:
        return self.context.cluster

    @property
    def named_namespace(self) -> str | None:
        return self.context.namespace

    @property
    def namespace(self) -> str:
        return self.context.kubectl_namespace

    @property
    def has_model(self) -> bool:
        return bool(self.context.runtime.settings.model)

    def at(self, cluster: str | None = None, namespace: str | None = None) -> "KubectlResolver":
        return KubectlResolver(self.context.at(cluster, namespace))

    def is_kind(self, word: str) -> bool:
        return any(resource.is_called(word) for resource in self.context.reader.discovery.resources())

    def kind(self, word: str) -> Resource:
        return self.context.reader.resource(word)

    def called(self, kind: str, name: str) -> list[Ref]:
        own_kind, _, name = name.rpartition("/")
        try:
            reader = self.context.reader
            served = [reader.discovery.all_named(word) for word in kind_words(reader, own_kind or kind)]
            kinds = dict.fromkeys(
                each.qualified for same in served for each in same if each.namespaced and same[0].namespaced
            )
            return self.context.names.called(name, kinds) if name else []
        except ClusterError:  # the tool says what is wrong
            return []

    def is_masked(self, value: str) -> bool:
        return bool(MARKER.search(value))

    def objects(self, **selection: Any) -> list[Json]:
        return targets(self.context, Selection(**selection))

    def placed(self, documents: Sequence[Any], namespace: str) -> list[Json]:
        return [body for _, body in placed(self.context, manifest_objects(documents), namespace)]

    def check(self, calls: Sequence[ToolCall]) -> None:
        for call in calls:
            context = self.context.at(call.cluster)
            if isinstance(outcome := run_wrapped(context, [call], "read", "propose")[0], Proposal):
                context.draft(outcome.operations)

    def printed(self, dry_run: ToolCall) -> list[Json]:
        arguments = DryRunArguments.model_validate(dry_run.arguments)
        return printed_objects(self.context, proposal_of(self.context, arguments.calls), arguments)
