"""Understands a message with no model, and carries out whatever it asks of Kubehand's own standing work."""

from agents.errands import Digest, Errand, ManageSchedules, ManageWatches, Snooze, Summarise, Watch
from agents.parsing.candidate import Resolution
from agents.turn import Turn
from core.reply import Reply, code, paragraph
from tool_store.context import Context
from workers.alerts.quoted import answer_under_alert
from workers.digests.snoozing import snooze
from workers.schedules.asking import read_move, read_schedule
from workers.schedules.managing import digest_here, manage, move_schedule, set_schedule
from workers.watches import manage_watches, start_watching
from workers.write_up import write_up


def before(context: Context) -> Turn | None:
    """A timetable comes first: "restart cart every night" must not be read as anything else."""
    request = context.request
    if request.addressed and (moved := read_move(request.text)):
        return Turn(move_schedule(context, moved))
    if request.addressed and not request.files and (asked := read_schedule(request.text)):
        return Turn(_with_a_word_for_terminals(context, set_schedule(context, asked)))
    if reply := answer_under_alert(context):
        return Turn(reply)
    return None


def after(turn: Resolution | Turn) -> Resolution | Turn:
    return Turn(_carried_out(turn)) if isinstance(turn, Errand) else turn


def _carried_out(errand: Errand) -> Reply:
    context = errand.context
    match errand.order:
        case Digest() as order:
            return digest_here(context, order)
        case Snooze() as snoozing:
            return snooze(context, snoozing)
        case ManageSchedules() as managing:
            return manage(context, managing)
        case Watch() as watch:
            return _with_a_word_for_terminals(context, start_watching(context, watch))
        case ManageWatches() as watches:
            return manage_watches(context, watches)
        case Summarise() as summary:
            return write_up(context, summary)


def _with_a_word_for_terminals(context: Context, reply: Reply) -> Reply:
    where = context.request.conversation
    if where.capabilities.pushes:
        return reply
    chat = code(f"kubehand chat --thread {where.thread}")
    word = paragraph(
        "This needs ", code("kubehand worker"), " running. Press Enter in ", chat, " to see what it posts."
    )
    return reply.model_copy(update={"parts": (*reply.parts, word)})
