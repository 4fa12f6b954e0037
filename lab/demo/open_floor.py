"""After the demo: the same thread, with whoever is at the terminal as the on-call engineer."""

import time
from contextlib import suppress

import click

from bot.cli.chat import read_message
from bot.cli.printing import printable
from lab.demo.story import narrate, press, show
from lab.slack import Message
from lab.stage import Stage

_FIRST_REPLY, _QUIET, _WHILE_WORKING = 120, 0.7, 20  # seconds to wait


def take_questions(stage: Stage, thread: Message, playground: str) -> None:
    narrate("The playground has this thread, working buttons and more incidents to cause. Open it in a browser:")
    click.secho(f"\n  {playground}", bold=True)
    closer_look = "logs for checkout" if stage.lab.real_node else "describe deployment cart"
    narrate(
        f"Or go on here, as on-call. Try `get pods`, `scale cart to 2`, `{closer_look}` or `help`.\n"
        "A number presses that button; on an approval card, the lead presses it. Ctrl-D ends the demo."
    )
    seen = {message.ts: len(message.versions) for message in stage.slack.replies(thread)}
    offer = next((message for message in reversed(stage.slack.replies(thread)) if message.buttons), None)
    labels = _list_buttons(offer)
    while (text := read_message(f"{stage.engineer.name}> ")) is not None:
        label, timeout = labels.get(text := text.strip()), _FIRST_REPLY
        if offer and label in offer.buttons:
            _press(stage, offer, label)
        elif text and not label:
            stage.slack.say(stage.engineer, thread, f"@kubehand {text}")
        else:
            timeout = 0
            if label:  # it was pressed in the playground, or the plan expired
                narrate("That button has gone: the message was updated.")
        with suppress(KeyboardInterrupt):  # while waiting, Ctrl-C only brings the prompt back
            offer = _show_news(stage, thread, seen, timeout) or offer
        labels = _list_buttons(offer)


def _list_buttons(offer: Message | None) -> dict[str, str]:
    """The numbers mean what was last printed, however the message has changed since."""
    labels = {str(number): label for number, label in enumerate(offer.buttons if offer else (), 1)}
    if labels:
        click.secho("\n  " + "  ".join(f"{n}: {printable(label)}" for n, label in labels.items()), fg="green")
    return labels


def _press(stage: Stage, message: Message, label: str) -> None:
    is_for_lead = "Reject" in message.buttons or message.only_for == stage.lead.id
    user = stage.lead if is_for_lead else stage.engineer
    press(stage, user, message, label)
    if label == "Reject":
        stage.slack.submit(stage.slack.wait_for_modal(user))


def _show_news(stage: Stage, thread: Message, seen: dict[str, int], timeout: float) -> Message | None:
    """Prints new and updated replies until the thread goes quiet. Returns the last one with buttons.

    Of a card whose change is under way it prints only the headline, since that card is updated several times.
    """
    offer, headline, deadline = None, "", time.monotonic() + timeout
    while True:
        for message in stage.slack.replies(thread):
            if seen.get(message.ts) != len(message.versions):
                is_update, is_working = message.ts in seen, message.plain.startswith("⏳")
                seen[message.ts] = len(message.versions)
                if not (is_update and is_working and "Approved by" in message.plain):
                    show(stage, message)
                elif (latest := message.plain.splitlines()[0]) != headline:
                    click.secho(f"  {printable(headline := latest)}", dim=True)
                offer = message if message.buttons else offer
                deadline = time.monotonic() + (_WHILE_WORKING if is_working else _QUIET)
        if time.monotonic() >= deadline:
            return offer
        time.sleep(0.05)
