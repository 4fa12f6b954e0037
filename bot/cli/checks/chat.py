"""Whether Slack and Teams accept the edge's credentials, and know the ids that the config names."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from slack_sdk import WebClient
from slack_sdk.web import SlackResponse

from bot.cli.checks.report import Report
from bot.slack.api import SlackRefused, calling_slack, web_client
from bot.slack.edge import SEND_TIMEOUT, sign_in, socket_url
from bot.slack.manifest import SCOPES
from bot.slack.settings import SlackSettings
from bot.teams.settings import TeamsSettings
from core.config import Config
from core.delivery import TryLater
from core.errors import KubehandError
from core.settings import from_environment
from core.values import Json
from core.wording import series

_TOKENS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "SLACK_SIGNING_SECRET", "TEAMS_APP_PASSWORD", "ALERTMANAGER_TOKEN")


def check_no_chat_tokens() -> Iterator[Report]:
    if held := [f"KUBEHAND_{name}" for name in _TOKENS if os.environ.get(f"KUBEHAND_{name}")]:
        yield Report("warn", "chat", f"This worker holds {series(held)}.", "Give chat tokens only to `kubehand serve`.")
    else:
        yield Report("skip", "chat", "A worker holds no chat tokens; run this where an edge runs too.")


def check_chat(config: Config | None, required: bool) -> Iterator[Report]:
    results: list[Report] = []
    for platform, check in (("Slack", partial(_check_slack, config)), ("Teams", _check_teams)):
        try:
            results.extend(check())
        except KubehandError as error:
            results.append(Report("FAIL", platform, str(error)))
    remedy = "Set the Slack tokens (docs/slack.md) or the Teams credentials (docs/teams.md)."
    if not required:
        remedy += " If only workers run here, pass --role worker."
    yield from results or [Report("FAIL" if required else "warn", "chat", "Neither Slack nor Teams is set up.", remedy)]


def _check_slack(config: Config | None) -> Iterator[Report]:
    if not (settings := from_environment(SlackSettings)).wanted:
        return
    client = web_client(settings, SEND_TIMEOUT)
    identity, missing = sign_in(settings, client)
    scopes = "" if missing else ", with every scope"
    yield Report("ok", "Slack", f"The bot token is that of @{identity['user']} in {identity['team']}{scopes}.")
    for scope in missing:
        remedy = 'Add it under "OAuth & Permissions", and reinstall the app.'
        yield Report("FAIL", "Slack", f"The app lacks the scope {scope}, so Kubehand cannot {SCOPES[scope]}.", remedy)
    if config:
        yield from _check_ids(config, client)
    if settings.app_token:
        socket_url(client, settings.app_token.get_secret_value().strip())
        yield Report("ok", "Slack", "The app-level token is good for Socket Mode.")
    else:
        yield Report("skip", "Slack", "Only Slack can try the signing secret: see that it verifies your request URL.")


def _check_ids(config: Config, client: WebClient) -> Iterator[Report]:
    lookups: list[tuple[str, Callable[[], SlackResponse], str]] = []
    for name, person in config.people.items():
        remedy = 'Open their profile, choose "Copy member ID", and correct `people`.'
        lookups += [(f"{id}, the id of {name}", partial(client.users_info, user=id), remedy) for id in person.slack]
    for name, group in config.groups.items():
        remedy = 'Open the user group, choose "Copy group ID", and correct `groups`.'
        lookups += [
            (f"{group.slack}, the id of {name}", partial(client.usergroups_users_list, usergroup=group.slack), remedy)
        ]
    for name, posting in (*config.schedules.items(), *config.alerts.items()):
        if id := posting.slack or "":
            remedy = "Check the channel's id, and type `/invite @kubehand` there."
            lookups += [(f"{id}, where {name} posts", partial(client.conversations_info, channel=id), remedy)]
    for what, look_up, remedy in lookups:
        try:
            with calling_slack():
                fault = _fault(look_up())
        except SlackRefused as refused:
            fault = "" if refused.code == "missing_scope" else refused.code  # the scope has been reported
        except TryLater as later:
            yield Report("warn", "Slack", f"Not every id could be looked up ({later}).", "Run this again in a minute.")
            return
        if fault:
            yield Report("FAIL", "Slack", f"Kubehand cannot use {what}: {fault.replace('_', ' ')}.", remedy)


def _fault(answer: SlackResponse) -> str:
    about: Json = answer.get("user") or answer.get("channel") or {}
    if about.get("deleted"):
        return "the account is deactivated"
    return "" if about.get("is_member", True) else "it is not in that channel"


def _check_teams() -> Iterator[Report]:
    if not (settings := from_environment(TeamsSettings)).wanted:
        return
    from bot.teams import edge  # botbuilder takes a while to import

    edge.sign_in(settings)
    yield Report("ok", "Teams", "Microsoft accepts the bot's secret, and its signing keys can be fetched.")
