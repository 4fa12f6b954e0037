"""Creates an object that must not exist yet."""

from approvals.steps.shared.manifests import ManifestHandler
from cluster.operations import Create
from cluster.writer import Writer
from core.config import Verb
from core.values import Json


class CreateHandler(ManifestHandler[Create], handles=Create):
    @property
    def verb(self) -> Verb:
        return "create"

    def send(self, writer: Writer, current: Json | None, dry: bool) -> Json | None:
        return writer.create(self.operation, dry)
