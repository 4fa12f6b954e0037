"""`kubehand tools`: the same management as in chat, with files for import and export."""

import getpass
import secrets
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from bot.cli.conversation import ask, cluster_option, user_option
from core.errors import KubehandError

if TYPE_CHECKING:
    from tool_store.result import Result

F = TypeVar("F", bound=Callable[..., Any])

_channel = click.option(
    "--channel", metavar="slack:ID|teams:ID", help="That channel's tools, instead of the terminal's."
)
_namespace = click.option("--namespace", metavar="NS", help="For a tool that takes one.")


@click.group()
def tools() -> None:
    """List, run and manage saved tools. None of this needs a model."""


def _about_one(command: F) -> F:
    return click.argument("name")(user_option(_channel(command)))


@tools.command("list")
@click.argument("words", nargs=-1)
@user_option
@_channel
def list_(words: tuple[str, ...], **who: str | None) -> None:
    """List the tools, or those that best fit WORDS."""
    _run("list_tools", who, about=" ".join(words))


@tools.command()
@_about_one
@click.option("--version", default="", metavar="N", help="Default: the current one.")
def show(name: str, version: str, **who: str | None) -> None:
    """Show a tool's source, contract, versions and counts."""
    _run("show_tool", who, tool_name=name, version=version)


@tools.command()
@click.argument("name")
@click.argument("arguments", nargs=-1, metavar="[NAME=VALUE]...")
@user_option
@cluster_option
@_namespace
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, as `ask` does.")
@click.pass_context
def run(context: click.Context, /, name: str, arguments: tuple[str, ...], **options: Any) -> None:
    """Run a tool. A change is only proposed; `kubehand approve` runs it."""
    pairs = [f"{key}={_quoted(value)}" for key, value in _pairs(arguments).items()]
    if not (name.isascii() and name.replace("-", "_").isidentifier()):
        raise click.BadParameter("a tool's name has only letters, digits and underscores.", param_hint="NAME")
    # Sent as a message rather than a call, so that its values are sealed and masked as anything typed is.
    context.invoke(ask, text=("run tool", f'"{name}"', *pairs), **options)


@tools.command()
@_about_one
def disable(name: str, **who: str | None) -> None:
    """Stop a tool from running or being offered."""
    _run("disable_tool", who, tool_name=name)


@tools.command()
@_about_one
def enable(name: str, **who: str | None) -> None:
    """Bring back a disabled tool."""
    _run("enable_tool", who, tool_name=name)


@tools.command()
@_about_one
@click.option("--to", type=int, metavar="N", help="Default: the version before the current one.")
def rollback(name: str, to: int | None, **who: str | None) -> None:
    """Make another of a tool's versions the current one."""
    _run("roll_back_tool", who, tool_name=name, to=to)


@tools.command()
@_about_one
def delete(name: str, **who: str | None) -> None:
    """Delete a tool and all its versions."""
    _run("delete_tool", who, tool_name=name)


@tools.command()
@_about_one
@click.option("--hash", "digest", default="", help="Of the version that you were just shown.")
def share(name: str, digest: str, **who: str | None) -> None:
    """Share a tool with every channel, as an approver. Without --hash, this only shows its code."""
    from tool_store.generated.managing import ShareReview

    if isinstance(review := _run("share_tool", who, tool_name=name, digest=digest), ShareReview):
        options = [f"--{option}={value}" for option, value in who.items() if value]
        click.echo(f"\nTo share it: kubehand tools share {shlex.join([name, *options, f'--hash={review.digest}'])}")
        if digest:
            raise click.exceptions.Exit(1)


@tools.command()
@_about_one
def export(name: str, **who: str | None) -> None:
    """Print a tool's current version as YAML."""
    _run("export_tool", who, tool_name=name)


@tools.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@user_option
@_channel
@cluster_option
@_namespace
@click.option("--with", "arguments", multiple=True, metavar="NAME=VALUE", help="An argument for the live run.")
@click.option("--check", is_flag=True, help="Run the checks, and save nothing.")
def import_(files: tuple[Path, ...], arguments: tuple[str, ...], check: bool, **who: str | None) -> None:
    """Check tools as generated ones are checked, and save those that pass. A file of "-" is standard input."""
    from bot.cli.printing import printable
    from tool_store.generated.definition import MAX_DEFINITION_LENGTH

    given, failed = _pairs(arguments), False
    with _runner(**who) as run_tool:
        for file in files:
            try:
                with click.open_file(file, encoding="utf-8-sig") as opened:
                    text = opened.read(MAX_DEFINITION_LENGTH + 1)
                run_tool("import_tool", text=text, parameters=given, save=not check)
            except (KubehandError, OSError, UnicodeDecodeError) as error:
                reason = "It is not UTF-8 text." if isinstance(error, UnicodeError) else error
                click.echo(printable(f"{file}: {reason}"), err=True)
                failed = True
    if failed:
        raise click.exceptions.Exit(1)


def _run(name: str, who: dict[str, str | None], /, **arguments: Any) -> "Result":
    with _runner(**who) as run_tool:
        return run_tool(name, **arguments)


@contextmanager
def _runner(user: str | None, channel: str | None, **place: Any) -> Iterator[Callable[..., "Result"]]:
    """Yield a function that runs a tool as the terminal's user, prints its result, and returns it."""
    from agents.router import context_for
    from agents.thread import Thread
    from agents.turn import perform
    from bot.cli.printing import styled
    from bot.cli.private_state import terminal_runtime
    from bot.cli.terminal import Terminal
    from core.request import Conversation, Request
    from core.tool_call import call
    from tool_store.generated.browsing import ExportedTool

    platform, _, id = (channel or "").partition(":")
    if channel and not (platform in ("slack", "teams") and id):
        raise click.BadParameter("write it like slack:C0123ABCD.", param_hint="--channel")
    other = Conversation.model_validate({"platform": platform, "channel": id}).channel_key if channel else None

    def run_tool(name: str, **arguments: Any) -> "Result":
        [result] = perform(context, [call(name, channel=other, **arguments)]).results
        click.echo(result.yaml if isinstance(result, ExportedTool) else f"{styled(result.render())}\n", nl=False)
        return result

    with terminal_runtime() as runtime:
        terminal = Terminal(runtime, user or getpass.getuser())
        request = Request(id=secrets.token_hex(12), sender=terminal.sender, conversation=terminal.conversation, **place)
        context = context_for(runtime, request, Thread.load(runtime.store, request.conversation))
        yield run_tool


def _pairs(arguments: tuple[str, ...]) -> dict[str, str]:
    if odd := next((each for each in arguments if "=" not in each or not each.partition("=")[0].isidentifier()), None):
        raise click.UsageError(f"Write each argument as NAME=VALUE, which {odd!r} is not.")
    return dict(each.split("=", 1) for each in arguments)


def _quoted(value: str) -> str:
    if ('"' in value and "'" in value) or not value.isprintable() or len(value) > 500:
        raise click.UsageError("A value is one line of up to 500 characters, with only one kind of quotation mark.")
    return f"'{value}'" if '"' in value else f'"{value}"'
