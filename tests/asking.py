"""A message in, and the JSON that `kubehand ask --json` documents out. Nothing here knows the product's inside."""

import secrets
from dataclasses import dataclass


@dataclass(frozen=True)
class Shown:
    """The fields of that JSON which say what happened."""

    status: str
    text: str
    findings: list
    plans: list
    choices: list

    @classmethod
    def of(cls, fields):
        return cls(**{name: fields[name] for name in cls.__dataclass_fields__})

    @property
    def headline(self):
        """The first line, without the emoji that marks its tone."""
        return self.text.partition("\n")[0].lstrip("🔴⚠️🟠⏳✅🚫 ")

    @property
    def body(self):
        """All that follows the headline."""
        return self.text.partition("\n\n")[2]

    def listing(self, lines):
        """The body's first `lines` lines. Nothing may follow them but a one-line note."""
        found = self.body.splitlines()
        assert found[lines:-1] == [""] or len(found) == lines, self.text
        return found[:lines]

    @property
    def buttons(self):
        """The text that each button sends, by its label."""
        return {choice["label"]: choice["text"] for choice in self.choices}

    def found(self, severity="problem"):
        """Each finding of that severity as `Kind/name`, the most likely cause first."""
        return [f"{each['kind']}/{each['name']}" for each in self.findings if each["severity"] == severity]

    def expecting(self, status):
        assert status in (None, self.status), f"{self.status}, not {status}: {self.text}"
        return self


def ask(bot, text, status="answered", **who):
    """Send a message, in a new thread unless one is named. The reply must have `status`, unless that is `None`."""
    return Shown.of(bot.ask(text, **{"thread": secrets.token_hex(4), **who}).as_json()).expecting(status)


def approve(bot, proposed, **who):
    """Approve the plan that a reply proposed, which must then run."""
    [plan] = proposed.plans
    outcome = Shown.of(bot.approve(plan["id"], **who).as_json())
    assert outcome.plans[0]["state"] == "done", outcome.text
    return outcome
