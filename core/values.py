"""The base of every value that is stored or passed between processes."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Value(BaseModel):
    """Immutable, and strict about field names, so that a misspelling is an error rather than a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, /, **fields: object) -> Self:
        """Return a copy with those fields changed. They are not validated."""
        return self.model_copy(update=fields)
