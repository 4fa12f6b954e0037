"""Redacts objects on their way out of this package: Secret data always, other text by best effort."""

import base64
import binascii
from typing import Any

import orjson

from core.redaction import SECRET_NAME, Redactor, names_a_secret
from core.values import Json

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

# Names, references and server bookkeeping. Skipping them keeps a list of thousands of pods cheap.
_NEVER_SECRET = frozenset(
    {
        *("managedFields", "ownerReferences", "labels", "matchLabels", "resources", "volumeMounts", "tolerations"),
        *("name", "namespace", "uid", "kind", "apiVersion", "resourceVersion", "containerID", "imageID"),
    }
)
_USER_KEYED = frozenset({"data", "annotations"})  # maps in which one of those names means nothing


class Masker:
    """Masks in place, and remembers what each masked string was."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._seen: dict[tuple[str, str], str] = {}
        self.originals: dict[str, str] = {}

    def mask(self, value: Json) -> Json:
        self._mapping(value, "")
        return value

    def _mapping(self, mapping: Json, parent: str) -> None:
        if mapping.get("kind") == "Secret":
            self._secret(mapping)
        for key, value in mapping.items():
            if key in _NEVER_SECRET and parent not in _USER_KEYED:
                continue
            if type(value) is str:
                name = str(mapping.get("name", "")) if key == "value" else key
                mapping[key] = self._seen.get((name, value)) or self._string(name, value)  # a call costs more
            elif type(value) is dict:
                self._mapping(value, key)
            elif type(value) is list:
                self._list(value)

    def _list(self, items: list[Any]) -> None:
        flag = ""
        for index, item in enumerate(items):
            if type(item) is str:
                is_flag = item[:1] == "-"
                name = "" if is_flag else flag
                items[index] = self._seen.get((name, item)) or self._string(name, item)
                flag = item if is_flag and "=" not in item else ""  # ["--password", "..."]
            elif type(item) is dict:
                self._mapping(item, "")
            elif type(item) is list:
                self._list(item)

    def _string(self, name: str, text: str) -> str:
        masked = self._seen.get((name, text))
        if masked is None:
            masked = self._seen[name, text] = self._mask_string(name, text)
            if masked != text:
                self.originals[masked] = text
        return masked

    def _mask_string(self, name: str, text: str) -> str:
        if names_a_secret(name, text) and not _is_reference(name):
            return self._redactor.hide(text)
        if text.startswith("{") and (embedded := _embedded_object(text)):
            before = orjson.dumps(embedded)
            if (after := orjson.dumps(self.mask(embedded))) != before:
                text = after.decode()
        return self._redactor.text(text)

    def _secret(self, secret: Json) -> None:
        values = secret_values(secret)
        for field in ("data", "stringData"):
            if isinstance(entries := secret.get(field), dict):
                for key, value in entries.items():
                    entries[key] = self._redactor.hide(_decode(str(value)) if field == "data" else str(value))
        # Deployment tools copy a Secret's content into its annotations, each in its own way.
        annotations, knowing = (secret.get("metadata") or {}).get("annotations") or {}, self._redactor.knowing(values)
        for key, text in annotations.items():
            annotations[key] = knowing.hide(text) if "{" in text or key.endswith("/applied") else knowing.text(text)


def secret_values(secret: Json) -> list[str]:
    """A Secret's values, both as stored and as a container sees them."""
    stored = [str(value) for value in data.values()] if isinstance(data := secret.get("data"), dict) else []
    return [*stored, *(_decode(value).decode(errors="replace") for value in stored)]


def _decode(stored: str) -> bytes:
    try:
        return base64.b64decode(stored, validate=True)
    except (binascii.Error, ValueError):
        return stored.encode()


def _is_reference(name: str) -> bool:
    """`secret: db`, `existingSecret: db` and `.../auth-secret: db` name a Secret rather than hold one."""
    word = SECRET_NAME.search(name)
    return (
        word is not None
        and word[0].lower() == "secret"
        and (
            name == "secret" or "/" in name or "existing" in name or name.lower().endswith(("pullsecret", "tlssecret"))
        )
    )


def _embedded_object(text: str) -> Json | None:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    return value if isinstance(value, dict) else None
