"""`kubehand tools`: the same management as in chat, with files for import and export."""

import getpass
import secrets
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bot.cli.conversation import ask
from core.errors import KubehandError

if TYPE_CHECKING:
    from core.reply import Reply
    from tool_store.generated.managing import Manager

F = TypeVar("F", bound=Callable[..., Any])

_user = click.option("--user", metavar="NAME", help="Who is speaking. Default: your login name.")
_channel = click.option(
    "--channel", metavar="slack:ID|teams:ID", help="That channel's tools, instead of the terminal's."
)
_cluster = click.option("--cluster", metavar="C", help="Default: the only one, or the kubeconfig's current context.")
_namespace = click.option("--namespace", metavar="NS", help="For a tool that takes one.")


@click.group()
def tools() -> None:
    """List, run and manage saved tools. None of this needs a model."""


def _about_one(command: F) -> F:
    return click.argument("name")(_user(_channel(command)))


@tools.command("list")
@click.argument("words", nargs=-1)
@_user
@_channel
def list_(words: tuple[str, ...], **who: str | None) -> None:
    """List the tools, or those that best fit WORDS."""
    with _manager(**who) as manager:
        _print(manager.overview(" ".join(words)))


@tools.command()
@_about_one
@click.option("--version", default="", metavar="N", help="Default: the current one.")
def show(name: str, version: str, **who: str | None) -> None:
    """Show a tool's source, contract, versions and counts."""
    with _manager(**who) as manager:
        _print(manager.show(name, version))


@tools.command()
@click.argument("name")
@click.argument("arguments", nargs=-1, metavar="[NAME=VALUE]...")
@_user
@_cluster
@_namespace
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, as `ask` does.")
@click.pass_context
def run(context: click.Context, /, name: str, arguments: tuple[str, ...], **options: Any) -> None:
    """Run a tool. A change is only proposed; `kubehand approve` runs it."""
    pairs = [f"{key}={_quoted(value)}" for key, value in _pairs(arguments).items()]
    if not (name.isascii() and name.replace("-", "_").isidentifier()):
        raise click.BadParameter("a tool's name has only letters, digits and underscores.", param_hint="NAME")
    context.invoke(ask, text=("run tool", f'"{name}"', *pairs), **options)


@tools.command()
@_about_one
def disable(name: str, **who: str | None) -> None:
    """Stop a tool from running or being offered."""
    with _manager(**who) as manager:
        _print(manager.disable(name))


@tools.command()
@_about_one
def enable(name: str, **who: str | None) -> None:
    """Bring back a disabled tool."""
    with _manager(**who) as manager:
        _print(manager.enable(name))


@tools.command()
@_about_one
@click.option("--to", type=int, metavar="N", help="Default: the version before the current one.")
def rollback(name: str, to: int | None, **who: str | None) -> None:
    """Make another of a tool's versions the current one."""
    with _manager(**who) as manager:
        _print(manager.roll_back(name, to))


@tools.command()
@_about_one
def delete(name: str, **who: str | None) -> None:
    """Delete a tool and all its versions."""
    with _manager(**who) as manager:
        _print(manager.delete(name))


@tools.command()
@_about_one
@click.option("--hash", "digest", default="", help="Of the version that you were just shown.")
def share(name: str, digest: str, **who: str | None) -> None:
    """Share a tool with every channel, as an approver. Without --hash, this only shows its code."""
    with _manager(**who) as manager:
        _print(reply := manager.share(name, digest))
    for button in reply.buttons:
        assert isinstance(button.action, tuple)  # TRANSITION
        options = [f"--{option}={value}" for option, value in who.items() if value]
        again = [
            "kubehand",
            "tools",
            "share",
            name,
            *options,
            f"--hash={button.action[0].arguments['text'].split()[-1]}",
        ]
        click.echo(f"\nTo share it: {shlex.join(again)}")
    if digest and reply.buttons:
        raise click.exceptions.Exit(1)


@tools.command()
@_about_one
def export(name: str, **who: str | None) -> None:
    """Print a tool's current version as YAML."""
    with _manager(**who) as manager:
        click.echo(manager.export(name), nl=False)


@tools.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@_user
@_channel
@_cluster
@_namespace
@click.option("--with", "arguments", multiple=True, metavar="NAME=VALUE", help="An argument for the live run.")
@click.option("--check", is_flag=True, help="Run the checks, and save nothing.")
def import_(files: tuple[Path, ...], arguments: tuple[str, ...], check: bool, **who: str | None) -> None:
    """Check tools as generated ones are checked, and save those that pass. A file of "-" is standard input."""
    from bot.cli.printing import printable
    from tool_store.generated.definition import MAX_DEFINITION_LENGTH

    given, failed = _pairs(arguments), False
    with _manager(**who) as manager:
        for file in files:
            try:
                with click.open_file(file, encoding="utf-8-sig") as opened:
                    text = opened.read(MAX_DEFINITION_LENGTH + 1)
                _print(manager.import_(text, given, save=not check))
            except (KubehandError, OSError, UnicodeDecodeError) as error:
                click.echo(
                    printable(f"{file}: {'It is not UTF-8 text.' if isinstance(error, UnicodeError) else error}"),
                    err=True,
                )
                failed = True
    if failed:
        raise click.exceptions.Exit(1)


@contextmanager
def _manager(
    user: str | None, channel: str | None, cluster: str | None = None, namespace: str | None = None
) -> Iterator["Manager"]:
    from agents.transition import context_for
    from bot.cli.private_state import terminal_runtime
    from bot.cli.terminal import Terminal
    from core.request import Conversation, Request
    from tool_store.generated.managing import Manager

    platform, _, id = (channel or "").partition(":")
    if channel and not (platform in ("slack", "teams") and id):
        raise click.BadParameter("write it like slack:C0123ABCD.", param_hint="--channel")
    other = Conversation.model_validate({"platform": platform, "channel": id}).channel_key if channel else ""
    with terminal_runtime() as runtime:
        terminal = Terminal(runtime, user or getpass.getuser())
        where = {"cluster": cluster, "namespace": namespace}
        request = Request(
            id=secrets.token_hex(12), sender=terminal.sender, conversation=terminal.conversation
        ).model_copy(update=where)
        yield Manager(context_for(runtime, request), other)


def _pairs(arguments: tuple[str, ...]) -> dict[str, str]:
    if odd := next((each for each in arguments if "=" not in each or not each.partition("=")[0].isidentifier()), None):
        raise click.UsageError(f"Write each argument as NAME=VALUE, which {odd!r} is not.")
    return dict(each.split("=", 1) for each in arguments)


def _quoted(value: str) -> str:
    if ('"' in value and "'" in value) or not value.isprintable() or len(value) > 500:
        raise click.UsageError("A value is one line of up to 500 characters, with only one kind of quotation mark.")
    return f"'{value}'" if '"' in value else f'"{value}"'


def _print(reply: "Reply") -> None:
    from bot.cli.printing import styled

    click.echo(styled(reply))
