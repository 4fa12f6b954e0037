"""`kubehand rotate-key` and `kubehand forget-config`: the deliberate ways to change what an installation insists on."""

import getpass
import os
from typing import TYPE_CHECKING

import click

from core.errors import KubehandError

if TYPE_CHECKING:
    from core.audit import Entry


@click.command("rotate-key")
def rotate_key() -> None:
    """Replace KUBEHAND_SECRET_KEY with KUBEHAND_NEW_SECRET_KEY.

    The audit log, saved tools and waiting plans carry over, and processes that hold the old key stop. It is safe to
    interrupt this and to repeat it.
    """
    from bot.cli.private_state import terminal_connection
    from bot.cli.rotation import rotate
    from core.installation import Membership, WrongKey
    from core.runtime import MIN_KEY_LENGTH, join

    new_key = os.environ.get("KUBEHAND_NEW_SECRET_KEY", "")
    if len(new_key) < MIN_KEY_LENGTH or new_key != new_key.strip():
        raise KubehandError(
            f"Set KUBEHAND_NEW_SECRET_KEY to at least {MIN_KEY_LENGTH} random characters, with no space or line break "
            "around them (`openssl rand -hex 32` makes one), and store it safely first."
        )
    with terminal_connection() as (settings, store, key_file):
        if not store.redis.exists(store.key("installation"), store.key("audit"), store.key("audit-inbox")):
            raise KubehandError("This Redis holds no installation; check KUBEHAND_REDIS_URL and KUBEHAND_REDIS_PREFIX.")
        try:
            Membership(store, new_key, settings.config).check()
        except WrongKey:
            runtime = join(settings, store, key_file)
            assert runtime.membership
            rotate(runtime, runtime.membership, new_key, _entry("key", "The secret key was replaced."))
            click.echo("The key is replaced.")
        else:
            click.echo("The installation already has the new key.")
    click.echo("Set KUBEHAND_SECRET_KEY to it everywhere, and start `kubehand serve` and `kubehand worker` again.")


@click.command("forget-config")
def forget_config() -> None:
    """Let this installation run with no KUBEHAND_CONFIG again.

    The terminal then acts as the kubeconfig's user and approves alone, waiting plans included.
    """
    from pathlib import Path

    from bot.cli.private_state import terminal_connection
    from core.audit import audited
    from core.installation import Membership
    from core.queues import has_workers
    from core.runtime import Runtime, secret_key

    with terminal_connection() as (settings, store, key_file):
        membership = Membership(store, secret_key(settings), Path(os.devnull), key_file)  # the file itself may be gone
        membership.check()
        if has_workers(store, "fast"):
            raise KubehandError("Workers are running; stop `kubehand worker` and `kubehand serve` first.")
        noted = audited(Runtime(settings, store), _entry("config", "The installation no longer requires a config."))
        membership.join()
        while not membership.change(noted, has_config=False):
            membership.join()
    click.echo("No config is required, until a process with KUBEHAND_CONFIG uses this installation again.")


def _entry(state: str, summary: str) -> "Entry":
    from core.audit import Entry
    from core.request import Sender

    actor = Sender(platform="terminal", id=getpass.getuser(), name=getpass.getuser())
    return Entry(event="installation", state=state, summary=summary, actor=actor)
