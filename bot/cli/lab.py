"""`kubehand lab`: a local cluster to try Kubehand on. The lab is imported late, to keep `--help` quick."""

import shlex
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
    from lab.cluster import LabError, bring_up

    try:
        running = bring_up(state_dir, real_node, progress=_say)
    except (LabError, OSError) as error:
        raise click.ClickException(str(error)) from error
    simulated = f"simulated: pods are marked as running, but nothing runs. {running.why_simulated}"
    _say(f"Cluster  {running.server} (etcd, API server, controller manager, scheduler)")
    _say(f"Node     {'real: kubelet and containerd' if running.real_node else simulated}")
    _say(f"Redis    {running.redis_url.rpartition('@')[2]}")
    _say(f"kubectl  {running.kubectl_path}")
    _say("Stop it with `kubehand lab down`. To use it:")
    click.echo(f"export KUBECONFIG={shlex.quote(str(running.kubeconfig))} KUBEHAND_REDIS_URL={running.redis_url}")


@lab.command()
@_state_dir
def down(state_dir: Path | None) -> None:
    """Stop the lab and delete everything in it."""
    from lab.cluster import LabError, bring_down

    try:
        found = bring_down(state_dir)
    except (LabError, OSError) as error:
        raise click.ClickException(str(error)) from error
    click.echo("The lab is down." if found else "No lab was running.")


def _say(message: str) -> None:
    click.echo(message, err=True)
