"""`kubehand worker`."""

import logging

import click


@click.command()
@click.option("--fast", type=click.IntRange(0), default=4, show_default=True, help="Workers for commands and plans.")
@click.option("--model", type=click.IntRange(0), default=4, show_default=True, help="Workers for model turns.")
def worker(fast: int, model: int) -> None:
    """Do the work: answer requests, run approved plans and check on them.

    Model workers start only when KUBEHAND_MODEL is set.
    """
    from workers.pool import run_pool

    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    run_pool(fast, model)
