"""What people do in Slack or Teams after the upgrade."""

import re

from tests.release.installation import PATIENCE


class Chat:
    """`old` holds messages from before the upgrade, by the names that the capture gave them."""

    def __init__(self, driver, people, channel, old):
        self.driver, self.channel, self.old = driver, channel, old
        self.engineer, self.colleague, self.lead = (people[name] for name in ("engineer", "colleague", "lead"))
        self._restored = driver.transcript

    def reply(self, where, containing="", button="", since=None):
        """Returns the bot's first such message in a channel or thread since the upgrade, or since that transcript."""
        earlier, in_thread = since or self._restored, hasattr(where, "thread")

        def fits(message):
            here = message.channel == (where.channel if in_thread else where.id)
            here = here and (not in_thread or message.thread == where.thread)
            new = message.user == self.driver.bot.id and message not in earlier
            return here and new and containing in message.plain and (not button or button in message.buttons)

        return self.driver.wait_for(
            lambda: next(filter(fits, self.driver.transcript), None), PATIENCE, repr(containing)
        )

    def say(self, text, where=None, user=None, **expected):
        """Returns the reply. The text has to mention the bot, unless it is said in a thread that the bot is in."""
        since = self.driver.transcript
        return self.reply(self.driver.say(user or self.engineer, where or self.channel, text), since=since, **expected)

    def press(self, user, message, label, **expected):
        """Returns the reply."""
        since = self.driver.transcript
        self.driver.click(user, message, label)
        return self.reply(message, since=since, **expected)

    def approve(self, message, user=None, shown_on=None):
        """Presses a message's first button, and waits until the plan has run.

        A migration may answer an old button with the plan's current card, whose button is then pressed in turn.
        """
        card, since = shown_on or message, self.driver.transcript
        self.driver.click(user or self.lead, message, message.buttons[0])

        def asks_again(each):
            offers = each.buttons and each.buttons[0].startswith(("Approve", "Yes"))
            return offers and each not in since and plan_id(card) in each.plain

        def outcome():
            return card if _has_shown(card, ": done") else next(filter(asks_again, self.driver.transcript), None)

        if (current := self.driver.wait_for(outcome, PATIENCE, f"{plan_id(card)} to run")) is not card:
            self.approve(current, user, card)

    def becomes(self, message, containing):
        what = f"{containing!r} in place of {message.plain!r}"
        self.driver.wait_for(lambda: _has_shown(message, containing), PATIENCE, what)


def _has_shown(message, text):
    return any(text in version.plain for version in message.versions)


def plan_id(card):
    return re.findall(r"\bp-\w{6}\b", card.plain)[-1]
