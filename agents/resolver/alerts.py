"""Messages in the thread of an alert. The alert is data: it says what a question is about, and asks for nothing."""

from dataclasses import replace

from agents.thread import Thread
from core.request import TypedMessage
from tool_store.context import Context


def under_alert(context: Context, thread: Thread, message: TypedMessage) -> tuple[Context, TypedMessage] | None:
    """Return where and what to answer, or `None` for talk between people. Raises a `Question` if it cannot tell."""
    from workers.alerts.which_cluster import with_cluster_settled  # TRANSITION

    settled = with_cluster_settled(context)
    if settled is None:
        return None
    return (settled, replace(message, text=settled.request.text, addressed=settled.request.addressed))
