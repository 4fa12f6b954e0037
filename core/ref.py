"""The one way to refer to a Kubernetes object."""

from core.values import Json, Value


class Ref(Value):
    """An object, which may not exist. A plan's steps leave `cluster` and `uid` empty, since the plan has them."""

    api_version: str
    kind: str
    namespace: str = ""  # empty for a cluster-scoped kind
    name: str
    cluster: str = ""
    uid: str = ""

    @classmethod
    def of(cls, obj: Json) -> "Ref":
        metadata = obj["metadata"]
        namespace = metadata.get("namespace", "")
        return cls(api_version=obj["apiVersion"], kind=obj["kind"], namespace=namespace, name=metadata["name"])

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def place(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    def on(self, cluster: str) -> "Ref":
        return self.but(cluster=cluster)

    def __str__(self) -> str:
        return f"{self.kind} {self.place}"
