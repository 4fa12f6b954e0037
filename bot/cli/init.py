"""`kubehand init`."""

import os
from pathlib import Path

import click

from core.errors import KubehandError


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--slack-id", metavar="ID", help="Your Slack member id, from your profile's menu.")
@click.option("--user", metavar="NAME", help="Who you are to Kubernetes. Default: your login name.")
@click.option("--channel", metavar="NAME", default="kubehand", show_default=True, help="The channel to answer in.")
@click.option("--slack-url", metavar="URL", help="Where Slack reaches `kubehand serve`. Default: Socket Mode.")
@click.option("--teams-app-id", metavar="GUID", help="The Azure Bot's Microsoft App ID.")
@click.option("--teams-url", metavar="URL", help="Where Teams reaches `kubehand serve`.")
def init(folder: Path, **given: str | None) -> None:
    """Write a config, its secrets, Redis's settings, the Slack app's manifest and the Teams app package into FOLDER.

    A file that is already there is kept. Nothing is sent to a cluster.
    """
    from bot.cli.first_files import IGNORE, PRIVATE, Answers, first_files

    answers = Answers(**{name: value for name, value in given.items() if value})
    try:
        files, notes = first_files(folder, answers)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name, content in files.items():
            click.echo(_write(folder / name, content, private=name in PRIVATE, compare=name != IGNORE))
    except OSError as error:
        raise KubehandError(f"Cannot use {error.filename}: {error.strerror}.") from None
    click.echo("\nNext (docs/setup.md has the details):")
    for number, note in enumerate(notes, 1):
        click.echo(f"  {number}. {note}")


def _write(path: Path, content: bytes, private: bool, compare: bool) -> str:
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if private else 0o666)) as file:
            file.write(content)
    except FileExistsError:
        differs = compare and not private and path.is_file() and path.suffix != ".zip" and path.read_bytes() != content
        return f"Kept   {path}" + (", which differs; move it away to have it written again" if differs else "")
    return f"Wrote  {path}"
