"""Runs the Teams edge: checks the credentials, then listens and delivers until it is left."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from bot.chat.serving import serving
from bot.teams.credentials import BadCredentials, BotToken, SigningKeys
from bot.teams.endpoint import endpoint
from bot.teams.listener import Listener
from bot.teams.package import MESSAGES_PATH
from bot.teams.sender import TeamsSender
from bot.teams.settings import GUID, TeamsSettings
from bot.teams.tenant import Tenant
from core.delivery import Dispatcher, TryLater
from core.errors import KubehandError
from core.runtime import Runtime

LISTENERS = 16


@contextmanager
def teams_edge(runtime: Runtime, settings: TeamsSettings) -> Iterator[str]:
    """Run the edge, and yield its endpoint's URL. Leaving stops listening, then sending."""
    keys, token = sign_in(settings)
    tenant = Tenant(runtime, settings, token)
    server = endpoint(settings, keys, Listener(runtime, settings, tenant))
    with (
        Dispatcher(runtime.store, "teams", TeamsSender(runtime.store, tenant)),
        serving(
            server, settings.host, settings.port, LISTENERS, "KUBEHAND_TEAMS_HOST and KUBEHAND_TEAMS_PORT"
        ) as origin,
    ):
        yield origin + MESSAGES_PATH


def _check(settings: TeamsSettings) -> None:
    if not re.fullmatch(GUID, settings.app_id):
        raise KubehandError(
            "Set KUBEHAND_TEAMS_APP_ID to the bot's Microsoft App ID, a GUID; Teams is never served without it."
        )
    if not re.fullmatch(GUID, settings.tenant_id):
        raise KubehandError(
            "Set KUBEHAND_TEAMS_TENANT_ID to your Microsoft Entra tenant's id, a GUID; only it is served."
        )
    if not settings.app_password.get_secret_value().strip():
        raise KubehandError("Set KUBEHAND_TEAMS_APP_PASSWORD to the value of the app registration's client secret.")


def sign_in(settings: TeamsSettings) -> tuple[SigningKeys, BotToken]:
    _check(settings)
    keys, token = SigningKeys(settings.openid_url), BotToken(settings)
    try:
        token.get()
        keys.refresh()
    except BadCredentials as error:
        raise KubehandError(
            f"Microsoft refused the bot's credentials ({error}); check KUBEHAND_TEAMS_APP_ID, "
            "KUBEHAND_TEAMS_TENANT_ID and KUBEHAND_TEAMS_APP_PASSWORD, which may have expired."
        ) from None
    except TryLater as error:
        raise KubehandError(f"Cannot reach Microsoft ({error}); check the network.") from None
    return keys, token
