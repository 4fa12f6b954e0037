"""Whether the config can be read, and whether anyone could get anything done with it."""

from collections.abc import Generator, Iterator

from bot.cli.checks.report import Report
from core.config import Config
from core.config_file import read_config
from core.errors import KubehandError
from core.settings import Settings
from core.wording import count, series


def check_config(settings: Settings) -> Generator[Report, None, Config | None]:
    if settings.config is None:
        text = "KUBEHAND_CONFIG is not set, so only the terminal works."
        yield Report("FAIL", "config", text, "Run `kubehand init`, and load the kubehand.env that it writes.")
        return None
    try:
        config = read_config(settings.config)
    except KubehandError as error:
        yield Report("FAIL", "config", str(error), "Mend that, with docs/configuration.md; no restart is needed.")
        return None
    sizes = [
        count(len(config.clusters), "cluster"),
        count(len(config.people), "person", "people"),
        count(len(config.channels), "channel"),
        count(len(config.rules), "rule"),
    ]
    mode = " It is read-only." if config.read_only else ""
    yield Report("ok", "config", f"{settings.config} has {series(sizes)}.{mode}")
    yield from (Report("warn", "config", text, remedy) for text, remedy in _dead_ends(config))
    return config


def _dead_ends(config: Config) -> Iterator[tuple[str, str]]:
    if not config.groups and not any(person.slack or person.teams for person in config.people.values()):
        yield (
            "Nobody has a Slack or Teams id, so everyone in chat is refused.",
            "Message Kubehand: its refusal gives your id. Add that under `people`.",
        )
    if not config.channels:
        yield "No channel is named, so only direct messages work.", "Add `channels: [{match: NAME}]`."
    if config.read_only:
        return
    if all(rule.deny for rule in config.rules):
        yield "No rule has approvers, so every change is refused.", "Add `rules: [{approvers: [NAME, NAME]}]`."
    for number, rule in enumerate(config.rules, 1):
        people = set(rule.approvers)
        if people <= set(config.people) and len(people) == rule.approvals and not rule.self_approval:
            yield (
                f"Under rule {number}, a change that {series(sorted(people), 'or')} asks for can never be approved.",
                "Add another of the `approvers`, or set `self_approval: true`.",
            )
