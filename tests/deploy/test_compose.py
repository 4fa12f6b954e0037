"""Compose hands out variables by name, so one that it does not name would be set and silently ignored."""

from pathlib import Path

import yaml

from bot.alertmanager.settings import AlertmanagerSettings
from bot.slack.settings import SlackSettings
from bot.teams.settings import TeamsSettings
from core.settings import Settings

SERVICES = yaml.safe_load((Path(__file__).parents[2] / "deploy" / "compose.yaml").read_text())["services"]
EDGE, WORKER = (set(SERVICES[name]["environment"]) for name in ("edge", "worker"))


def variables(*models):
    return {f"{model.model_config['env_prefix']}{name.upper()}" for model in models for name in model.model_fields}


def test_every_setting_reaches_the_service_that_reads_it():
    assert variables(Settings) - WORKER == {"KUBEHAND_STATE_DIR", "KUBEHAND_HEALTH_HOST"}
    unnamed = variables(SlackSettings, TeamsSettings, AlertmanagerSettings) - EDGE
    assert all(name.endswith("_PORT") for name in unnamed), "only the published ports are fixed"


def test_neither_service_gets_the_others_secrets():
    assert not variables(SlackSettings, TeamsSettings, AlertmanagerSettings) & WORKER
    assert not [name for name in EDGE if "MODEL" in name or name.endswith("API_KEY")]
