"""What people do with saved tools, in chat and at the command line. None of it takes a model, and no model can do it.

Anyone who may use Kubehand in a channel manages that channel's tools. Shared tools take an approver.
"""

import hmac
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime

from core.errors import KubehandError, Refusal
from core.reply import Bullets, Button, Line, Listing, Paragraph, Part, Reply, bold, code, paragraph, say
from core.wording import count, series
from tool_store.context import Context
from tool_store.generated.definition import SHORT_DIGEST, Contract, Scalar, read_definition
from tool_store.generated.proof import prove
from tool_store.generated.registry import SHARED, Damaged, Registry, Saved, Version
from tool_store.generated.running import placed
from tool_store.generated.sandbox import Fault

MAX_LISTED = 100
REVIEW_RETENTION = 30 * 60


class Manager:
    def __init__(self, context: Context, channel: str = "") -> None:
        """`channel` is the key of another channel, whose tools an approver can manage from the command line."""
        self._context, self.registry = context, Registry(context.runtime, context.request, channel)
        if channel:
            self._require_approver("manage another channel's tools")

    def overview(self, about: str = "") -> Reply:
        names = [each.name for each in self.registry.search(about, 10)] if about else self.registry.names()
        if not names:
            how = "One is saved when a question needs it and a model is set up, or with `import tool`."
            return say("No saved tool fits that." if about else f"There are no saved tools here yet. {how}")
        parts: list[Part] = [Bullets(lines=tuple(map(self._line, names[:MAX_LISTED])))]
        if len(names) > MAX_LISTED:
            parts.append(paragraph(f"These are the {MAX_LISTED} used last; `list tools about WORDS` finds others."))
        footer = ("`run tool NAME name=value` runs one, and `show tool NAME` has its source.",)
        return Reply(headline=count(len(names), "saved tool"), parts=tuple(parts), footer=footer)

    def show(self, name: str, version: str = "") -> Reply:
        """`version` is a number, or the hash that a Source button carries, since numbers change with sharing."""
        saved = current = self.registry.get(name)
        if version:
            kept = {
                label: each.number
                for each in saved.record.versions
                for label in (str(each.number), f"v{each.number}", each.definition.digest[:SHORT_DIGEST])
            }
            if version not in kept:
                raise KubehandError(f"That version of {name} is not kept. `show tool {name}` has the current one.")
            saved = replace(saved, record=saved.record.model_copy(update={"current": kept[version]}))
        definition, contract, counts = saved.definition, saved.definition.contract, self.registry.counts(saved)
        where = "shared with every channel" if saved.scope == SHARED else "in this channel only"
        where += f" (v{current.record.current} is in use)" * (saved.version != current.version)
        facts: list[Line] = [
            (definition.description,),
            *([(bold("Disabled: "), saved.record.disabled)] if saved.record.disabled else []),
            (bold("Does: "), contract.behaviour),
            (bold("Run: "), code(_usage(saved.name, contract))),
            *(
                (code(each.name), f" ({each.type}) {each.description}")
                for each in contract.parameters
                if each.description
            ),
            (
                bold("Reads: "),
                series(contract.reads, most=12),
                bold(" · May propose: "),
                series(contract.proposes) or "nothing",
            ),
            (bold("Passed: "), series([each.about for each in definition.examples], most=12)),
            *([(bold("Found by: "), " / ".join(definition.questions))] if definition.questions else []),
        ]
        history = [
            (
                bold(f"v{each.number}"),
                f" {self._origin(each)}; {_usage_counts(counts, each.number)}",
            )
            for each in reversed(saved.record.versions)
        ]
        return Reply(
            headline=f"Generated tool {saved}, {where}",
            parts=(Listing(text=definition.source), Paragraph(lines=tuple(facts)), Bullets(lines=tuple(history))),
            footer=(f"sha256 {definition.digest[:SHORT_DIGEST]}",),
        )

    def export(self, name: str) -> str:
        return self.registry.get(name).definition.as_yaml()

    def import_(self, text: str, given: Mapping[str, Scalar], save: bool = True) -> Reply:
        """The live run takes `given`, and the first example's value for any other parameter that has no default."""
        self._require_person()
        definition = read_definition(text)
        contract, sample = definition.contract, definition.examples[0].arguments
        arguments = placed(
            self._context, contract, {**{name: sample[name] for name in contract.required if name in sample}, **given}
        )
        try:
            outcome = prove(self._context, definition, arguments)
        except Fault as fault:
            raise KubehandError(f"{definition.name} did not pass its checks, so nothing was saved. {fault}") from None
        passed = (
            f"It passed the type check, {count(len(definition.examples), 'example')} and a live run on "
            f"{self._context.cluster} ({count(len(outcome.rows), 'row')})."
        )
        if not save:
            return say(f"{definition.name} was not saved. {passed}")
        if (before := self.registry.find(definition.name)) and before.definition == definition:
            off = f" It is disabled; `enable tool {before.name}` brings it back." * bool(before.record.disabled)
            return say(f"{before} is already exactly that. {passed}{off}")
        saved = self.registry.add(definition)
        return say(f"Saved {saved}, for this channel. {passed} Run it with ", code(_usage(saved.name, contract)))

    def disable(self, name: str) -> Reply:
        saved = self._to_change(name)
        self.registry.update(saved, "disabled", disabled=f"{self._context.access.caller.name} switched it off")
        return say(f"{saved} is disabled. `enable tool {name}` brings it back.")

    def enable(self, name: str) -> Reply:
        return say(f"{self.registry.update(self._to_change(name), 'enabled', disabled='')} is enabled.")

    def roll_back(self, name: str, number: int | None = None) -> Reply:
        """Going back to a version that worked is how a failing tool is mended, so this also enables it."""
        saved = self._to_change(name)
        kept = [each.number for each in saved.record.versions]
        wanted = max((each for each in kept if each < saved.record.current), default=None) if number is None else number
        if wanted not in kept:
            lacks = "no earlier version" if number is None else f"no version {number}"
            raise KubehandError(f"{saved} has {lacks}; it has {series([f'v{each}' for each in kept], most=10)}.")
        self.registry.update(saved, "rolled back", current=wanted, disabled="")
        return say(f"{name} is now at v{wanted}, and enabled. It was at v{saved.record.current}.")

    def delete(self, name: str) -> Reply:
        self._require_person()
        scope = self.registry.scope_of(name) or self.registry.get(name).scope
        if scope == SHARED:
            self._require_approver("change a shared tool")
        self.registry.remove(scope, name)
        return say(f"Deleted {name} and all its versions{', for every channel' if scope == SHARED else ''}.")

    def share(self, name: str, digest: str = "") -> Reply:
        """Shows the code, unless this person was shown this very version a moment ago and names its hash."""
        self._require_person()
        self._require_approver("share a tool")
        saved, runtime = self.registry.get(name), self._context.runtime
        if saved.scope == SHARED:
            return say(f"{saved} is already shared.")
        if saved.record.disabled:
            raise Refusal(f"{saved} is disabled; enable it before sharing it.")
        whole, who = saved.definition.digest, self._context.request.sender.key
        review = runtime.store.key(
            "tool-review", hmac.digest(runtime.key_for("tool reviews"), f"{who}\0{whole}".encode(), "sha256").hex()
        )
        if digest == whole[:SHORT_DIGEST] and runtime.store.redis.delete(review):
            return say(f"{self.registry.share(saved)} is now shared with every channel. It still runs as whoever asks.")
        runtime.store.redis.set(review, 1, ex=REVIEW_RETENTION)
        replaced = self.registry.find(name, SHARED)
        remarks = [
            "Not shared yet: you have not been shown this version." if digest else "",
            "Read the code below before you share it. Every channel, and the model there, will be offered it.",
            f"It takes the place of the shared {replaced}." if replaced else "",
            "This channel's other versions of it are dropped." if len(saved.record.versions) > 1 else "",
        ]
        confirm = Button(label=f"Share {saved}", action=f"share tool {name} {whole[:SHORT_DIGEST]}", style="primary")
        shown = self.show(name)
        parts = (paragraph(" ".join(filter(None, remarks))), *shown.parts)
        return shown.model_copy(update={"status": "question", "parts": parts, "buttons": (confirm,)})

    def _line(self, name: str) -> Line:
        try:
            saved = self.registry.get(name)
        except Damaged:
            return (code(name), " does not match its hash, and is not used")
        counts, number = self.registry.counts(saved), saved.record.current
        marks = [
            f"v{number}",
            "shared" * (saved.scope == SHARED),
            "disabled" * bool(saved.record.disabled),
            "proposes changes" * bool(saved.definition.contract.proposes),
            _usage_counts(counts, number),
        ]
        return (code(name), f" {saved.definition.description} ({', '.join(filter(None, marks))})")

    def _origin(self, version: Version) -> str:
        who, day = version.author.name or version.author.id, datetime.fromtimestamp(version.created, UTC).date()
        asked = f' ("{version.asked}")' if version.channel == self.registry.channel else ""
        made = f"written by {version.model} for {who}{asked}, examples by {version.examiner}"
        sharer = f", shared by {version.shared_by.name or version.shared_by.id}" if version.shared_by else ""
        return f"{day}, {made if version.model else f'imported by {who}'}{sharer}"

    def _to_change(self, name: str) -> Saved:
        self._require_person()
        saved = self.registry.get(name)
        if saved.scope == SHARED:
            self._require_approver("change a shared tool")
        return saved

    def _require_person(self) -> None:
        if self._context.read_only:
            raise Refusal("A schedule can run a saved tool, but not change one.")

    def _require_approver(self, to_do: str) -> None:
        if (config := self._context.runtime.config()) is None:
            return  # there is only the terminal, whose user decides alone
        approvers = tuple(dict.fromkeys(name for rule in config.rules if not rule.deny for name in rule.approvers))
        if not self._context.access.caller.is_among(approvers):
            raise Refusal(f"Only an approver can {to_do}: {series(approvers, 'or') or 'the config names none'}.")


def _usage_counts(counts: Mapping[str, int], version: int) -> str:
    return f"{count(counts[f'{version}:uses'], 'use')}, {counts[f'{version}:failures']} failed"


def _usage(name: str, contract: Contract) -> str:
    pairs = (f"{each.name}={each.default if each.default not in (None, '') else '…'}" for each in contract.parameters)
    return " ".join(["run tool", name, *pairs])
