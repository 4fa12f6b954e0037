"""What a verb is, and what its function is given."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from agents.parsing.kubectl.flags import Arguments, Flag, dashed, declare
from agents.parsing.kubectl.pipes import Pipe
from agents.parsing.kubectl.shell import ShellWord
from agents.parsing.kubectl.yaml_input import read_yaml
from cluster.errors import ClusterError
from core.errors import KubehandError, Question, Refusal
from core.tool_call import ToolCall
from core.values import Json
from core.wording import shorten
from tool_store.arguments import EVERYWHERE, MAX_ROOM, Selection
from tool_store.catalogue import run as run_tool
from tool_store.change.manifests import manifest_objects, placed
from tool_store.context import Context
from tool_store.tool import Proposal

ROOM = 1_000_000  # characters; an edge shows the start and attaches the whole

EVERY_VERB = "namespace|n= context= request-timeout= help|h"
EVERY_CHANGE = "dry-run output|o="
SELECTING = "selector|l= field-selector= all"

Build = Callable[["Command"], ToolCall | list[ToolCall]]


@dataclass(frozen=True)
class Verb:
    name: str
    usage: str = ""  # for one that is refused, what to do instead
    build: Build | None = None  # `None`: refused, whatever its flags
    changes: bool = False
    flags: Mapping[str, Flag] = field(default_factory=dict)
    harmless: tuple[str, ...] = ()  # accepted out of habit: with no terminal and no waiting, they change nothing

    @property
    def takes_command(self) -> bool:
        return "-- COMMAND" in self.usage or self.build is None


VERBS: dict[str, Verb] = {}


def verb(
    names: str, usage: str, flags: str = "", *, changes: bool = False, harmless: str = ""
) -> Callable[[Build], Build]:
    """Declares a verb under each of `names`, which commas separate. `flags.declare` gives the notation for flags."""

    def register(build: Build) -> Build:
        declared = declare(" ".join([EVERY_VERB, EVERY_CHANGE if changes else "", flags, harmless]))
        ignored = ("request-timeout", *(flag.name for flag in declare(harmless).values()))
        for name in names.split(", "):
            VERBS[name] = Verb(name, usage, build, changes, declared, ignored)
        return build

    return register


@dataclass
class Command(Arguments):
    verb: Verb = field(kw_only=True)
    context: Context = field(kw_only=True)
    prefixed: bool = True
    inputs: Sequence[str] = ()  # a here-document, pasted manifests or attached files
    source: "Command | None" = None  # `kubectl create … --dry-run=client -o yaml |`
    filters: Sequence[Pipe] = ()
    subject: Selection | None = None  # what "it" means afterwards
    dry_run: Literal["", "client", "server"] = ""
    straightened: Sequence[ShellWord] = ()  # the words in which curly quotes were straightened
    notes: list[str] = field(default_factory=list)  # how its YAML was read, for the card

    @property
    def namespace(self) -> str:
        everywhere = "--all-namespaces" in self.verb.flags and self.on("all-namespaces")
        return EVERYWHERE if everywhere else self.context.kubectl_namespace

    @property
    def home(self) -> str:
        """Where a named object is. Without the prefix nobody expects kubectl's `default`, so it is looked for."""
        namespace = self.namespace
        return "" if namespace == EVERYWHERE or not (self.prefixed or self.context.namespace) else namespace

    @property
    def room(self) -> int:
        return MAX_ROOM if self.filters else ROOM

    def misuse(self, problem: str = "") -> KubehandError:
        return KubehandError(f"{problem} Write it as: kubectl {self.verb.name} {self.verb.usage}".strip())

    def exactly(self, count: int) -> list[str]:
        if len(self.words) > count:
            raise self.misuse(f'I do not know what "{shorten(self.words[count], 60)}" is doing there.')
        if len(self.words) < count:
            raise self.misuse()
        return [*map(str, self.words)]

    def selection(self, words: Sequence[str] | None = None, default_kind: str = "") -> dict[str, Any]:
        """The fields of a `Selection`, from `KIND [NAME…]` or `KIND/NAME…`, and the selector flags."""
        words = [*map(str, self.words if words is None else words)]
        if not words:
            raise self.misuse("Say which objects.")
        slashed = ["/" in word for word in words]
        if any(slashed) and not all(slashed):
            raise self.misuse("Give every name as KIND/NAME, or the kind once and then bare names.")
        kind, names = ("", words) if slashed[0] else (words[0], words[1:])
        if default_kind and kind and not names and not self._is_kind(kind):
            kind, names = default_kind, words
        fields = {"kind": kind, "names": tuple(names), "namespace": self.home if names else self.namespace}
        if len(names) == 1:
            self.subject = Selection(**fields)
        for flag in ("selector", "field-selector"):
            if "" in self.each(flag) and self.verb.changes:  # most likely a variable that was not set
                raise KubehandError(f"{dashed(flag)} is empty, which would select everything; use --all for that.")
        chosen = {
            "selector": self.text("selector"),
            "field_selector": self.text("field-selector"),
            "all": self.on("all"),
        }
        return fields | chosen | {"ignore_missing": self.on("ignore-not-found")}

    def selections(self) -> list[dict[str, Any]]:
        """As `selection`, but also of the objects in `-f`."""
        if not self.each("filename"):
            return [self.selection()]
        self.exactly(0)
        found = []
        for target, _ in placed(self.context, self.manifests(), self.text("namespace")):
            kind = self.context.reader.discovery.of(target.api_version, target.kind).qualified
            named = {"kind": kind, "names": (target.name,), "namespace": target.namespace}
            found.append(named | {"ignore_missing": self.on("ignore-not-found")})
        return found

    def split_assignments(self, first: Sequence[str] = ()) -> tuple[list[str], dict[str, str | None]]:
        """`deploy web A=1 B-` is the words that select, and what to set and remove."""
        start = next((i for i, word in enumerate(self.words) if "=" in word or word.endswith("-")), len(self.words))
        assignments: dict[str, str | None] = {}
        for word in map(str, [*first, *self.words[start:]]):
            key, equals, value = word.partition("=")
            if not (key.removesuffix("-") and (equals or key.endswith("-"))):
                raise self.misuse(f'"{shorten(word, 60)}" is neither KEY=VALUE nor KEY-.')
            assignments[key if equals else key[:-1]] = value if equals else None
        return [*self.words[:start]], assignments

    def files(self, flag: str) -> Sequence[str]:
        """Chat gives no file names, so whatever came with the message stands for the files that `flag` names."""
        names = self.each(flag)
        if any(re.match(r"\w+://", name) for name in names):
            raise Refusal(
                "I do not fetch URLs. Paste the content or attach the file, so that it is what gets approved."
            )
        if not names:
            raise self.misuse()
        if len(self.inputs) < len(names):
            missing = "the YAML" if names[-1] == "-" else shorten(names[-1], 60)
            raise KubehandError(f"I cannot see {missing}; attach it to the message, or paste it below the command.")
        self.read.add("<inputs>")
        return self.inputs

    def manifests(self, call: Callable[[list[Json]], ToolCall] | None = None) -> list[Json]:
        """Return the objects in `-f`. `call` makes the call that would write some of them."""
        texts, documents = self.files("filename"), []
        for number, text in enumerate(texts, 1):
            name = f"manifest {number}" if len(texts) > 1 else "the YAML"
            whole = text if text.endswith("\n") else f"{text}\n"  # kubectl ends a file's last line
            documents += self.documents(whole, name, call and (lambda found: call(manifest_objects(found))))
        return manifest_objects(documents)

    def documents(self, text: str, name: str, call: Callable[[list[Any]], ToolCall] | None) -> list[Any]:
        """Return the documents in `text`. One that chat may have changed is tried as typed, in a dry run of `call`."""

        def rejects(documents: list[Any]) -> bool:
            try:
                if call and isinstance(proposal := run_tool(self.context, call(documents)), Proposal):
                    self.context.draft(proposal.operations)
            except ClusterError as error:
                return error.status in (400, 422) or (error.status == 500 and "typed patch" in str(error))
            except KubehandError as error:
                return not isinstance(error, Refusal | Question)
            return False

        parsed = read_yaml(text, rejects, name)
        self.notes += parsed.notes
        return parsed.documents

    def with_curly_quotes(self, value: str) -> str:
        """Return a flag's value with the curly quotes that were typed inside it."""
        typed = (word.curly[len(word) - len(value) :] for word in self.straightened if word.endswith(value))
        return next(typed, value)

    def calls(self) -> list[ToolCall]:
        """Refuses whatever was typed and had no effect."""
        assert self.verb.build is not None
        built = self.verb.build(self)
        for name in self.given.keys() - self.read - set(self.verb.harmless):
            raise Refusal(f"{dashed(name)} does not go with the rest of that command, so I did nothing.")
        return built if isinstance(built, list) else [built]

    def _is_kind(self, word: str) -> bool:
        return any(resource.is_called(word.partition(",")[0]) for resource in self.context.reader.discovery.resources())
