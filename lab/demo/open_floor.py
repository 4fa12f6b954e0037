"""After the demo: the same thread, with whoever is at the terminal as the on-call engineer."""

import time

import click

from bot.cli.chat import read_message
from lab.demo.story import narrate, press, show
from lab.slack import Message
from lab.stage import Stage

_FIRST_REPLY, _QUIET, _WHILE_WORKING = 120, 0.7, 20  # seconds to wait


def take_questions(stage: Stage, thread: Message, playground: str) -> None:
    narrate("The playground has this thread, working buttons and more incidents to cause. Open it in a browser:")
    click.secho(f"\n  {playground}", bold=True)
    narrate(
        "Or go on here, as on-call. Try `get pods`, `scale cart to 2`, `logs for checkout` or `help`.\n"
        "A number presses that button; on an approval card, the lead presses it. Ctrl-D ends the demo."
    )
    seen = {message.ts: len(message.versions) for message in stage.slack.replies(thread)}
    offer: Message | None = None
    while (text := read_message(f"{stage.engineer.name}> ")) is not None:
        labels = {str(number): label for number, label in enumerate(offer.buttons if offer else (), 1)}
        if offer and (label := labels.get(text.strip())):
            _press(stage, offer, label)
        elif text.strip():
            stage.slack.say(stage.engineer, thread, f"@kubehand {text}")
        offer = _show_news(stage, thread, seen, _FIRST_REPLY if text.strip() else 0) or offer


def _press(stage: Stage, message: Message, label: str) -> None:
    is_for_lead = "Reject" in message.buttons or message.only_for == stage.lead.id
    user = stage.lead if is_for_lead else stage.engineer
    press(stage, user, message, label)
    if label == "Reject":
        stage.slack.submit(stage.slack.wait_for_modal(user))


def _show_news(stage: Stage, thread: Message, seen: dict[str, int], patience: float) -> Message | None:
    """Prints new and updated replies until the thread goes quiet. Returns the last one with buttons."""
    offer, deadline = None, time.monotonic() + patience
    while True:
        for message in stage.slack.replies(thread):
            if seen.get(message.ts) != len(message.versions):
                seen[message.ts] = len(message.versions)
                if show(stage, message).buttons:
                    offer = message
                    click.secho(
                        "  " + "  ".join(f"{n}: {label}" for n, label in enumerate(message.buttons, 1)), fg="green"
                    )
                deadline = time.monotonic() + (_WHILE_WORKING if message.plain.startswith("⏳") else _QUIET)
        if time.monotonic() >= deadline:
            return offer
        time.sleep(0.05)
