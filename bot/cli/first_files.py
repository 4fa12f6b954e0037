"""What `kubehand init` writes. The config starts read-only, with one person and one channel."""

import getpass
import json
import re
import secrets
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from bot.slack.manifest import manifest
from bot.teams.package import app_package
from cluster.credentials import Contexts, contexts
from core.config import Identity
from core.errors import KubehandError
from core.yaml_text import dump

CONFIG, SECRETS, SLACK, TEAMS = "kubehand.yaml", "kubehand.env", "slack-manifest.json", "teams-app.zip"
REDIS, IGNORE = "redis.conf", ".gitignore"
PRIVATE = (SECRETS, REDIS)

_REDIS_PORT = 6479  # not 6379, where a Redis that a package manager installed already listens, with no password

_CONFIG = """\
# Who may do what, and where. Kubehand reads this for every request, so an edit needs no restart.
# docs/configuration.md describes every setting, and `kubehand doctor` checks this file against your clusters.

# Every change is refused until you remove this. Add a second person first: nobody approves their own change.
read_only: true

# The name that people use in chat, and its context in the kubeconfig. Remove those that Kubehand should not see.
clusters:
{clusters}

# Kubehand acts as each person's Kubernetes `user` and `groups`, so their own RBAC applies. Anyone else is refused,
# and is told the id to add here.
people:
  me:
    slack: {slack}  # in Slack: your profile, then "Copy member ID"
    teams: []  # a Microsoft Entra object id
    terminal: {login}
    user: {user}
    groups: []
  # lead: {{slack: U0456EFGH, user: lead@example.com, groups: [shop-admins]}}

# Where Kubehand answers, beside direct messages. Everyone in a channel sees its answers, so narrow it to what they may.
channels:
  - match: {channel}{default_cluster}
    # namespaces: [shop]

# Who approves. A `deny` always wins, otherwise the first rule that matches applies.
rules:
  - {{kinds: [Namespace, PersistentVolume, CustomResourceDefinition], verbs: delete, deny: true}}
  # - {{namespaces: [sandbox], approvers: [me, lead], self_approval: true}}
  # - {{risk: high, approvers: [me, lead], expires: 10m}}
  - {{approvers: [me]}}
"""

_SECRETS = """\
# Keep this out of version control. Load it with: . ./kubehand.env
export KUBEHAND_CONFIG={config}
# Whoever can write to Redis can forge an approval. redis.conf has the same password, and Compose uses it too.
export REDIS_PASSWORD={password}
export KUBEHAND_REDIS_URL=redis://:{password}@localhost:{port}/0
# Every process needs the same key, so back it up. `kubehand rotate-key` is the way to change it.
export KUBEHAND_SECRET_KEY={key}

# For `kubehand serve`: Slack, Teams or both.
export KUBEHAND_SLACK_BOT_TOKEN=
export KUBEHAND_SLACK_{slack_secret}=
export KUBEHAND_TEAMS_APP_ID={teams_app_id}
export KUBEHAND_TEAMS_TENANT_ID=
export KUBEHAND_TEAMS_APP_PASSWORD=

# For `kubehand worker`, and optional: PROVIDER:NAME and its key (docs/models.md).
# export KUBEHAND_MODEL=
# export KUBEHAND_MODEL_KEY=
"""

_REDIS = """\
# Kubehand's own Redis. Start it with: redis-server redis.conf --daemonize yes
bind 127.0.0.1
port {port}
requirepass {password}
dir {folder}
logfile redis.log
# Each write is synced: one that a crash lost could be the note that a change has already been sent.
appendonly yes
appendfsync always
save ""
maxmemory-policy noeviction
"""

_IGNORE = f"{SECRETS}\n{REDIS}\nappendonlydir/\naudit.jsonl\n*.log\n"


@dataclass(frozen=True)
class Answers:
    user: str = field(default_factory=getpass.getuser)
    slack_id: str = ""
    channel: str = "kubehand"
    slack_url: str = ""
    teams_app_id: str = ""
    teams_url: str = ""


def first_files(folder: Path, answers: Answers) -> tuple[dict[str, bytes], list[str]]:
    """Return each file's content by name, and the steps that are left for the person to do."""
    _check(answers)
    try:
        found, review = contexts(None), f"Check the clusters, people and channel in {folder / CONFIG}."
    except KubehandError as error:
        found, review = Contexts({}, None), f"{error} Until then {folder / CONFIG} has one cluster, named main."
    password = _kept_password(folder) or secrets.token_hex(24)
    environment = _SECRETS.format(
        password=password,
        port=_REDIS_PORT,
        config=shlex.quote(str(folder.resolve() / CONFIG)),
        key=secrets.token_hex(32),
        slack_secret="SIGNING_SECRET" if answers.slack_url else "APP_TOKEN",
        teams_app_id=answers.teams_app_id,
    )
    files = {
        CONFIG: _config(found, answers).encode(),
        SECRETS: environment.encode(),
        SLACK: f"{json.dumps(manifest(answers.slack_url), indent=2)}\n".encode(),
    }
    start = "Start your Redis"
    if not (folder / SECRETS).exists() or password in _text(folder / SECRETS):  # otherwise it names another Redis
        place = json.dumps(str(folder.resolve()), ensure_ascii=False)
        files[REDIS] = _REDIS.format(port=_REDIS_PORT, password=password, folder=place).encode()
        start = f"Start Redis with `redis-server {shlex.quote(str(folder / REDIS))} --daemonize yes`"
    files[IGNORE] = _IGNORE.encode()
    if (folder / IGNORE).exists() and not all(name in _text(folder / IGNORE) for name in PRIVATE):
        review += f" Add these to {folder / IGNORE}: {', '.join(_IGNORE.split())}"
    teams = "run this again with --teams-app-id and --teams-url to get the app package"
    if answers.teams_app_id:
        files[TEAMS] = app_package(answers.teams_app_id, answers.teams_url)
        teams = f"upload {folder / TEAMS} in the Teams admin centre"
    return files, [
        review,
        f"For Slack, create an app from {folder / SLACK} at https://api.slack.com/apps.",
        f"For Teams, {teams}.",
        f"Put the tokens in {folder / SECRETS}, and load it: . {shlex.quote(str(folder.resolve() / SECRETS))}",
        f"{start}, then `kubehand worker` and `kubehand serve`, and run `kubehand doctor`.",
    ]


def _kept_password(folder: Path) -> str:
    """Return Redis's password from an earlier run, so that a file written now agrees with one that is kept."""
    for name, pattern in ((SECRETS, rf"redis://:(\w+)@localhost:{_REDIS_PORT}/"), (REDIS, r"(?m)^requirepass (\w+)$")):
        if found := re.search(pattern, _text(folder / name)):
            return found[1]
    return ""


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.is_file() else ""


def _check(answers: Answers) -> None:
    if answers.slack_id and not re.fullmatch(r"[UW][A-Z0-9]{2,}", answers.slack_id):
        raise KubehandError(
            '--slack-id is an id such as U0123ABCD: in Slack, open your profile, then "Copy member ID".'
        )
    if answers.slack_url and not re.fullmatch(r"https://[^\s/@]+(/\S*)?", answers.slack_url):
        raise KubehandError("--slack-url should start with https://. Leave it out to use Socket Mode.")
    if bool(answers.teams_app_id) != bool(answers.teams_url):
        raise KubehandError("The Teams app package needs both --teams-app-id and --teams-url; see docs/teams.md.")
    if not answers.channel.lstrip("#") or not answers.channel.isprintable():
        raise KubehandError("--channel is the name or id of one channel.")
    try:
        Identity(user=answers.user)
    except ValidationError as error:
        raise KubehandError(f"--user: {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None


def _config(found: Contexts, answers: Answers) -> str:
    names = _short_names(list(found.namespaces))
    clusters = [f"  {_scalar(name)}: {{context: {_scalar(context)}}}" for context, name in names.items()]
    default = names.get(found.current or "") if len(names) > 1 else None
    return _CONFIG.format(
        clusters="\n".join(clusters) or "  main: {}",
        slack=answers.slack_id or "[]",
        login=_scalar(getpass.getuser()),
        user=_scalar(answers.user),
        channel=_scalar(answers.channel.lstrip("#")),
        default_cluster=f"\n    default_cluster: {_scalar(default)}" if default else "",
    )


def _short_names(known: list[str]) -> dict[str, str]:
    """Return a name for each context: the cluster's name at the end of an EKS, GKE or kubeadm one, if unique."""
    short = [re.sub(r"^(arn:.*/|gke_.*_|.*@)", "", context) or context for context in known]
    return {
        context: name if short.count(name) == 1 and (name == context or name not in known) else context
        for context, name in zip(known, short, strict=True)
    }


def _scalar(text: str) -> str:
    """Return the text as a YAML scalar, quoted unless it reads the same bare in any position."""
    is_plain = re.fullmatch(r"\w[\w.@-]*", text) and dump([text]) == f"- {text}\n"
    return text if is_plain else json.dumps(text, ensure_ascii=False)
