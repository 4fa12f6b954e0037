"""Whether what a selector chose still matches it. The API server is asked, as it was the first time."""

from collections.abc import Sequence
from functools import cache

from cluster.objects import name_of
from cluster.operations import Operation, Selected
from cluster.reader import Reader


def mismatch(reader: Reader, selected: Selected) -> str:
    """Return a sentence that says that the object no longer matches; empty if it does."""
    target = selected.target
    resource = reader.discovery.of(target.api_version, target.kind)
    name = target.name.replace("\\", "\\\\").replace(",", "\\,").replace("=", "\\=")
    fields = ",".join(filter(None, [selected.fields, f"metadata.name={name}"]))
    found = reader.list(resource, target.namespace, labels=selected.labels, fields=fields, metadata_only=True)
    if target.name in map(name_of, found):
        return ""
    return f"{target} no longer matches {' and '.join(filter(None, [selected.labels, selected.fields]))}."


def still_chosen(reader: Reader, operations: Sequence[Operation]) -> tuple[list[Operation], list[str]]:
    """Return the operations whose objects still match their selectors, and a sentence on each object that does not."""
    why = cache(lambda selected: mismatch(reader, selected))
    reasons = dict.fromkeys(why(selected) for operation in operations for selected in operation.chosen_by)
    return [each for each in operations if not any(map(why, each.chosen_by))], [*filter(None, reasons)]
