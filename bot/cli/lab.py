"""`kubehand lab`: a local cluster to try Kubehand on. The lab is imported late, to keep `--help` quick."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

_state_dir = click.option(
    "--state-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="The lab's own folder, deleted when it stops. Default: KUBEHAND_LAB_DIR, else in your state folder.",
)


@click.group()
def lab() -> None:
    """Run a local Kubernetes cluster and Redis to try Kubehand on."""


@lab.command()
@_state_dir
@click.option(
    "--real-node/--simulated-node",
    default=None,
    help="Default: real if this machine can run one, which takes root.",
)
def up(state_dir: Path | None, real_node: bool | None) -> None:
    """Start the lab in the background.

    Only the export line goes to standard output, so this works: eval "$(kubehand lab up)"
    """
    from lab.cluster import bring_up

    with lab_errors():
        running = bring_up(state_dir, real_node, progress=progress)
    simulated = f"simulated: pods are marked as running, but nothing runs. {running.why_simulated}"
    progress(f"Cluster  {running.server} (etcd, API server, controller manager, scheduler)")
    progress(f"Node     {'real: kubelet and containerd' if running.real_node else simulated}")
    progress(f"Redis    {running.redis_url.rpartition('@')[2]}")
    progress(f"kubectl  {running.kubectl_path}")
    progress("Stop it with `kubehand lab down`. To use it:")
    click.echo(f"export KUBECONFIG={shlex.quote(str(running.kubeconfig))} KUBEHAND_REDIS_URL={running.redis_url}")


@lab.command()
@_state_dir
def down(state_dir: Path | None) -> None:
    """Stop the lab and delete everything in it."""
    from lab.cluster import bring_down

    with lab_errors():
        found = bring_down(state_dir)
    click.echo("The lab is down." if found else "No lab was running.")


def progress(message: str) -> None:
    click.echo(message, err=True)


@contextmanager
def lab_errors() -> Iterator[None]:
    """Report the lab's failures as the command's own, with no traceback."""
    from lab.cluster import LabError

    try:
        yield
    except BrokenPipeError:
        raise
    except (LabError, OSError) as error:
        raise click.ClickException(str(error)) from None
