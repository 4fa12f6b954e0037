"""How long the audit log is kept. That is the installation's choice, which a stray config cannot shorten."""

import logging
from functools import cache

from core.audit import Entry, audited
from core.runtime import Runtime
from core.wording import duration

log = logging.getLogger(__name__)


def retention_in_force(runtime: Runtime) -> int | None:
    """Return the seconds to which this process may trim the log, or `None` if it may not trim.

    A longer retention applies at once, from any config. A shorter one applies only if it is written out in the file
    that set the present one, or once `shorten_retention` has confirmed it.
    """
    config, membership = runtime.config(), runtime.membership
    if config is None or membership is None:
        return None
    wanted = config.audit.retention
    membership.join(wanted)
    is_edit = (
        membership.record.retention_file == membership.config_file and "retention" in config.audit.model_fields_set
    )
    if wanted < membership.record.retention and is_edit:
        shorten_retention(runtime, wanted)
    if wanted < membership.record.retention:
        _warn_once(membership.record.retention, wanted)
        return None
    return wanted


@cache
def _warn_once(kept: int, wanted: int) -> None:
    log.warning(
        "The audit log is kept for %s and this config says %s, so nothing is trimmed. Raise `audit.retention`, or run "
        "`kubehand audit shorten-retention`.",
        duration(kept),
        duration(wanted),
    )


def shorten_retention(runtime: Runtime, seconds: int) -> None:
    """Make `seconds` the installation's retention, and record that in the log."""
    while (membership := runtime.membership) and seconds < (before := membership.record.retention):
        summary = f"The audit log's retention was shortened from {duration(before)} to {duration(seconds)}."
        noted = audited(runtime, Entry(event="installation", state="retention", summary=summary))
        membership.change(noted, retention=seconds, retention_file=membership.config_file)
        membership.join()
