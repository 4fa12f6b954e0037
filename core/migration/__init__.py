"""Brings the data in Redis to this release's format. Nothing outside this package knows an earlier one.

    format    the format's number; `to-N` from the first write of a migration to its last, which older releases refuse

`run` applies the steps that `steps` lists. They work on plain JSON and import no record type, so a change to one of
those cannot silently change what they write.
"""

from typing import cast

from core.store import FORMAT, Store


def is_needed(store: Store) -> bool:
    return cast(bytes | None, store.redis.get(store.key("format"))) not in (None, str(FORMAT).encode())


def bring_up_to_date(store: Store) -> None:
    """Return once the data is in this release's format. Call it only after the process has been admitted."""
    store.redis.set(store.key("format"), FORMAT, nx=True)
    if is_needed(store):
        from core.migration.run import migrate

        migrate(store)
