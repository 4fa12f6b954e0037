"""A kind's fields, from the cluster's own OpenAPI document."""

from dataclasses import dataclass

from cluster.discovery import Resource
from cluster.objects import dig
from cluster.reader import Reader
from core.errors import KubehandError
from core.values import Json


@dataclass(frozen=True)
class Schema:
    """One field. Where the document says nothing, it is empty rather than missing."""

    document: Json
    node: Json

    @property
    def reference(self) -> str:
        """The name of the definition that it refers to, or empty if it is defined in place."""
        return str(self.node.get("$ref") or dig(self.node, "allOf", 0, "$ref", default="")).rpartition("/")[2]

    @property
    def definition(self) -> Json:
        return {**dig(self.document, "components", "schemas", self.reference, default={}), **self.node}

    @property
    def element(self) -> "Schema":
        """The schema of a list's items or a map's values; for any other field, its own."""
        inner = self.definition.get("items") or self.definition.get("additionalProperties")
        return Schema(self.document, inner) if isinstance(inner, dict) else self

    @property
    def fields(self) -> dict[str, "Schema"]:
        properties = self.element.definition.get("properties") or {}
        return {name: Schema(self.document, node) for name, node in properties.items()}

    def field(self, name: str) -> "Schema":
        return Schema(self.document, dig(self.element.definition, "properties", name, default={}))

    @property
    def type_name(self) -> str:
        kind = self.definition.get("type", "object")
        if self.element is not self:
            return ("[]" if kind == "array" else "map[string]") + self.element.type_name
        return self.reference.rpartition(".")[2] or ("Object" if kind == "object" else str(kind))

    @property
    def takes_strategic_patches(self) -> bool:
        """True of the built-in groups. Custom resources take only merge and JSON patches."""
        bodies = (dig(path, "patch", "requestBody", "content", default=()) for path in self.document["paths"].values())
        return any("application/strategic-merge-patch+json" in body for body in bodies)


def schema_of(reader: Reader, resource: Resource) -> Schema:
    document = reader.openapi(resource)
    identity = {"group": resource.group, "version": resource.version, "kind": resource.kind}
    for node in dig(document, "components", "schemas", default={}).values():
        if identity in node.get("x-kubernetes-group-version-kind", ()):
            return Schema(document, node)
    raise KubehandError(f"{reader.cluster} publishes no schema for {resource.kind}.")
