"""What a verb is, and what its function is given."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agents.parsing.kubectl.flags import Arguments, Flag, dashed, declare
from agents.parsing.kubectl.lookup import KubectlLookup
from agents.parsing.kubectl.shell import ShellWord
from agents.parsing.kubectl.yaml_input import read_yaml
from agents.parsing.lookup import EVERYWHERE
from cluster.errors import ClusterError
from core.errors import KubehandError, Question, Refusal
from core.ref import Ref
from core.tool_call import ToolCall, call
from core.values import Json
from core.wording import series, shorten

ROOM = 1_000_000  # characters; an edge shows the start and attaches the whole
PIPE_ROOM = 5_000_000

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
    """Declare a verb under each of `names`, which commas separate. `flags.declare` gives the notation for flags."""

    def register(build: Build) -> Build:
        declared = declare(" ".join([EVERY_VERB, EVERY_CHANGE if changes else "", flags, harmless]))
        ignored = ("request-timeout", *(flag.name for flag in declare(harmless).values()))
        for name in names.split(", "):
            VERBS[name] = Verb(name, usage, build, changes, declared, ignored)
        return build

    return register


class SeveralNamespaces(Question):
    def __init__(self, what: str, namespaces: list[str]) -> None:
        super().__init__(f"There is a {what} in {series(namespaces)}. Which namespace?")
        self.namespaces = namespaces


@dataclass
class Command(Arguments):
    """One parsed command. A verb's function is given the copy that `bound` returns, which can ask the cluster."""

    verb: Verb = field(kw_only=True)
    prefixed: bool = True
    inputs: Sequence[str] = ()  # a here-document, pasted manifests or attached files
    source: "Command | None" = None  # `kubectl create … --dry-run=client -o yaml |`
    filters: Sequence[Json] = ()
    straightened: Sequence[ShellWord] = ()  # the words in which curly quotes were straightened
    doubtful: frozenset[str] = frozenset()  # words such as `now`, which are prose unless the cluster has that name
    hesitant: bool = False  # there is such a word after `--`, where the cluster cannot tell

    lookup: KubectlLookup = field(init=False, repr=False, compare=False)
    dry_run: Literal["", "client", "server"] = field(init=False, default="")
    named: list[Json] = field(init=False, default_factory=list)  # a selection for each object that it names
    written: list[Ref] = field(init=False, default_factory=list)  # the objects that it creates or applies
    notes: list[str] = field(init=False, default_factory=list)  # how its YAML was read, for the card

    def bound(self, lookup: KubectlLookup) -> "Command":
        command = replace(self, read=set())
        command.lookup = lookup.at(command.text("context"), command.text("namespace"))
        return command

    @property
    def may_be_one_name(self) -> bool:
        """Whether there is no doubtful word, or only one, which stands where a name would be needed."""
        return not self.doubtful or ({*self.words[:2][-1:]} == self.doubtful and self.words[:2][-1].isalpha())

    @property
    def namespace(self) -> str:
        return EVERYWHERE if self.on("all-namespaces") else self.lookup.namespace

    @property
    def searches(self) -> bool:
        """Whether a name is looked for everywhere. Without the prefix nobody expects kubectl's `default`."""
        return self.on("all-namespaces") or not (self.prefixed or self.lookup.named_namespace)

    @property
    def room(self) -> int:
        return PIPE_ROOM if self.filters else ROOM

    def misuse(self, problem: str = "") -> KubehandError:
        return KubehandError(f"{problem} Write it as: kubectl {self.verb.name} {self.verb.usage}".strip())

    def exactly(self, count: int) -> list[str]:
        if len(self.words) > count:
            raise self.misuse(f'I do not know what "{shorten(self.words[count], 60)}" is doing there.')
        if len(self.words) < count:
            raise self.misuse()
        return [*map(str, self.words)]

    def naming(self, kind: str, *names: str) -> Json:
        """Return the fields of a `Selection` of these objects, or of all of the kind, and add them to `named`."""
        namespace = self.home(kind, names) if names and self.searches else self.namespace
        self.named += [{"kind": kind, "names": [name], "namespace": namespace} for name in names]
        return {"kind": kind, "names": names, "namespace": namespace}

    def selection(self, words: Sequence[str] | None = None, default_kind: str = "") -> Json:
        """Return the fields of a `Selection`, from `KIND [NAME…]` or `KIND/NAME…`, and the selector flags."""
        words = [*map(str, self.words if words is None else words)]
        if not words:
            raise self.misuse("Say which objects.")
        slashed = ["/" in word for word in words]
        if any(slashed) and not all(slashed):
            raise self.misuse("Give every name as KIND/NAME, or the kind once and then bare names.")
        kind, names = ("", words) if slashed[0] else (words[0], words[1:])
        if kind and self.lookup.is_kind(kind.partition(",")[0]):
            self.doubtful -= {kind} - {*names}
        elif default_kind and kind and not names:
            kind, names = default_kind, words
        for flag in ("selector", "field-selector"):
            if "" in self.each(flag) and self.verb.changes:  # most likely a variable that was not set
                raise KubehandError(f"{dashed(flag)} is empty, which would select everything; use --all for that.")
        return self.naming(kind, *names) | {
            "selector": self.text("selector"),
            "field_selector": self.text("field-selector"),
            "all": self.on("all"),
            "ignore_missing": self.on("ignore-not-found"),
        }

    def selections(self) -> list[Json]:
        """Return the selection on the line, or one for each object in `-f`."""
        if not self.each("filename"):
            return [self.selection()]
        self.exactly(0)
        found = [call("get", Ref.of(each)).arguments for each in self.placed(self.manifests())]
        self.named += found
        return [each | {"ignore_missing": self.on("ignore-not-found")} for each in found]

    def placed(self, documents: Sequence[Any]) -> list[Json]:
        return self.lookup.placed(documents, self.text("namespace"))

    def split_assignments(self, first: Sequence[str] = ()) -> tuple[list[str], dict[str, str | None]]:
        """Split `deploy web A=1 B-` into the words that select, and the values to set (`None` removes)."""
        start = next((i for i, word in enumerate(self.words) if "=" in word or word.endswith("-")), len(self.words))
        assignments: dict[str, str | None] = {}
        for word in map(str, [*first, *self.words[start:]]):
            key, equals, value = word.partition("=")
            if not (key.removesuffix("-") and (equals or key.endswith("-"))):
                raise self.misuse(f'"{shorten(word, 60)}" is neither KEY=VALUE nor KEY-.')
            assignments[key if equals else key[:-1]] = value if equals else None
        return [*self.words[:start]], assignments

    def files(self, flag: str) -> Sequence[str]:
        """Return the files that `flag` names. Chat gives no file names, so that is whatever came with the message."""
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

    def manifests(self, write: Callable[[list[Any]], ToolCall] | None = None) -> list[Any]:
        """Return the documents in `-f`. `write` makes the call that would write some of them."""
        texts, documents = self.files("filename"), []
        for number, text in enumerate(texts, 1):
            name = f"manifest {number}" if len(texts) > 1 else "the YAML"
            whole = text if text.endswith("\n") else f"{text}\n"  # kubectl ends a file's last line
            documents += self.documents(whole, name, write)
        return documents

    def documents(self, text: str, name: str, write: Callable[[list[Any]], ToolCall] | None) -> list[Any]:
        """Return the documents in `text`. One that chat may have changed is tried as typed, in a dry run of `write`."""

        def rejects(documents: list[Any]) -> bool:
            try:
                if write:
                    self.lookup.check([write(documents)])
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
        """Return the verb's calls, each with its cluster. Refuses a flag that was typed and had no effect."""
        assert self.verb.build is not None
        built = self.verb.build(self)
        for name in self.given.keys() - self.read - set(self.verb.harmless):
            raise Refusal(f"{dashed(name)} does not go with the rest of that command, so I did nothing.")
        return [each.on(self.lookup.cluster) for each in (built if isinstance(built, list) else [built])]

    def home(self, kind: str, names: Sequence[str]) -> str:
        """Return the one namespace that has these objects, or "" to leave the search to the tool."""
        homes: set[str] = set()
        for name in names:
            found = self.lookup.called(kind, name)
            if len(namespaces := sorted({each.namespace for each in found})) > 1:
                kinds = series(sorted({each.kind.lower() for each in found}), "or")
                raise SeveralNamespaces(f"{kinds} {found[0].name}", namespaces)
            homes.update(namespaces or [""])
        return homes.pop() if len(homes) == 1 else ""
