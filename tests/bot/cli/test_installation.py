"""Only a process with the installation's key and config may use it, and both can be changed deliberately."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from click.testing import CliRunner

from approvals.audit.chain import seal
from bot.cli.main import main
from bot.slack.manifest import manifest
from core.audit import Entry, audited
from core.errors import KubehandError
from core.request import Sender
from core.runtime import Runtime, open_runtime
from core.settings import Settings
from core.store import Store
from lab import running
from lab.slack import SlackStandIn
from tests.harness import SECRET_KEY
from tests.saved_tools import FOLDER, open_shop

OTHER_KEY, NEW_KEY = "some other key, long enough", "the key that replaces it"
PEOPLE = {name: {"terminal": name, "user": name} for name in ("dev", "sre")}
DAY = 86400


@pytest.fixture
def kubehand(bot, tmp_path):
    """Runs a command with the bot's settings, changed as given, and returns its output."""

    def run(*arguments, status=0, **changes):
        settings = bot.settings | {"state_dir": tmp_path / "state"} | changes
        environment = {f"KUBEHAND_{name.upper()}": value and str(value) for name, value in settings.items()}
        result = CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture
def team(bot, lab, namespace):
    lab.kubectl("create", "rolebinding", "dev", "-n", namespace, "--clusterrole=edit", "--user=dev", "--user=sre")
    bot.configure(people=PEOPLE, rules=[{"approvers": ["sre"]}])


def contents(bot):
    store = bot.runtime.store
    return {key: store.redis.dump(key) for key in store.redis.scan_iter(store.key("*"), 5000)}


def write_as_released(bot, key=SECRET_KEY, count=1, age=0, linked=True, platform="terminal", event="request"):
    """Adds to the log as the first release did: with any key, and with no record of it."""
    store = Store(bot.runtime.store.redis, bot.runtime.store.prefix)
    store.redis.delete(store.key("installation"))
    runtime = Runtime(Settings(secret_key=key), store)
    entry = Entry(event=event, at=time.time() - age, text=f"{age} s old", actor=Sender(platform=platform, id="dev"))
    store.commit(*[audited(runtime, entry)] * count)
    if linked:
        seal(runtime)


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"secret_key": None}, "KUBEHAND_SECRET_KEY"),
        ({"secret_key": OTHER_KEY}, "KUBEHAND_SECRET_KEY"),
        ({"config": None}, "KUBEHAND_CONFIG"),
    ],
)
@pytest.mark.parametrize("is_from_release", [False, True])
def test_every_command_is_refused_by_name_and_writes_nothing(
    bot, team, kubehand, lab, namespace, tmp_path, changes, name, is_from_release
):
    lab.kubectl("create", "secret", "generic", "db", "-n", namespace)
    [plan] = bot.ask(f"kubectl delete secret db -n {namespace}").plans
    if is_from_release:
        bot.runtime.store.redis.delete(bot.runtime.store.key("installation"))
    before = contents(bot)
    for command in (
        ("ask", "--user=dev", "pending"),
        ("approve", plan.id, "--user=sre"),
        ("reject", plan.id, "--user=sre"),
        ("chat",),
        ("audit",),
        ("audit", "export"),
        ("audit", "verify"),
        ("tools", "list"),
    ):
        assert name in kubehand(*command, status=1, **changes), command
    assert name in kubehand("rotate-key", status=1, new_secret_key=NEW_KEY, **changes)
    assert name in kubehand("doctor", "--role=edge", status=1, **changes)
    after = contents(bot)
    assert after == {key: before[key] for key in after}
    assert not (tmp_path / "state" / "secret-key").exists()
    assert lab.writes(namespace, user_agent="kubehand/") == []
    assert "are intact" in kubehand("audit", "verify")


def test_a_terminals_own_key_works_until_a_worker_says_how_to_replace_it(bot, kubehand, tmp_path):
    bot.forget()
    for _ in range(2):
        kubehand("ask", "help", secret_key=None)
    refused = bot.run("worker")
    assert refused.returncode == 1
    assert str(tmp_path / "state" / "secret-key") in refused.stderr
    assert "KUBEHAND_NEW_SECRET_KEY=YOUR_KEY kubehand rotate-key" in refused.stderr
    kubehand("rotate-key", secret_key=None, new_secret_key=SECRET_KEY)
    assert "Entries 1 to 5 are intact" in kubehand("audit", "verify")
    assert "KUBEHAND_SECRET_KEY is not set" in kubehand("ask", "help", secret_key=None, status=1)


def test_of_processes_that_race_on_an_empty_redis_one_key_wins(bot):
    def opens(number):
        try:
            return bool(open_runtime(Settings(**bot.settings | {"secret_key": f"{OTHER_KEY} {number}"})))
        except KubehandError:
            return False

    for _ in range(5):
        bot.forget()
        with ThreadPoolExecutor(6) as pool:
            assert sum(pool.map(opens, range(6))) == 1


@pytest.mark.parametrize(
    "history",
    [
        [{"linked": False}],
        [{}],
        [{}, {"key": OTHER_KEY, "linked": False}],
        [{}, {"key": OTHER_KEY, "count": 9}],
        [{}, {"key": OTHER_KEY}, {}, {"key": OTHER_KEY}],
        [{"key": OTHER_KEY, "count": 9}, {"platform": "slack"}, {"key": OTHER_KEY}],
        [{"platform": "slack", "count": 3}, {"key": OTHER_KEY, "platform": "slack"}],
    ],
)
def test_released_data_opens_with_the_teams_key_and_no_other(bot, kubehand, history):
    for each in history:
        write_as_released(bot, **each)
    for _ in range(2):
        assert "KUBEHAND_SECRET_KEY" in kubehand("audit", secret_key=OTHER_KEY, status=1)
        assert "request dev" in kubehand("audit")


@pytest.mark.parametrize("sign", [{"platform": "slack", "event": "answer"}, {"age": 200 * DAY}])
def test_released_data_that_shows_a_config_needs_one(bot, kubehand, sign):
    write_as_released(bot, **sign)
    write_as_released(bot)
    assert "KUBEHAND_CONFIG" in kubehand("ask", "help", status=1)


def test_a_config_can_be_forgotten_and_its_log_is_then_not_trimmed(bot, kubehand):
    write_as_released(bot, age=200 * DAY)
    bot.configure(people=PEOPLE, audit={"retention": "400d"})
    assert "KUBEHAND_SECRET_KEY" in kubehand("forget-config", config=None, secret_key=OTHER_KEY, status=1)
    kubehand("forget-config", config=None)
    kubehand("ask", "help", config=None)
    log = kubehand("audit", config=None)
    assert f"{200 * DAY} s old" in log
    assert "no longer requires a config" in log


def test_a_running_process_with_no_config_is_refused_once_there_is_one(bot):
    earlier = bot.terminal()
    bot.configure(people=PEOPLE)
    with pytest.raises(KubehandError, match="KUBEHAND_CONFIG"):
        earlier.send("help")


@pytest.mark.parametrize("audit", [{}, {"audit": {"retention": "2d"}}])
@pytest.mark.parametrize("is_from_release", [False, True])
def test_another_config_trims_only_once_that_is_confirmed(bot, kubehand, tmp_path, audit, is_from_release):
    write_as_released(bot, age=200 * DAY)
    if not is_from_release:
        bot.configure(people=PEOPLE, audit={"retention": "400d"})
    running.write_config(other := tmp_path / "other.yaml", bot.lab, {"people": PEOPLE} | audit)
    kubehand("ask", "--user=dev", "help", config=other)
    assert f"{200 * DAY} s old" in kubehand("audit", config=other)
    assert "shorten-retention" in kubehand("doctor", "--role=edge", config=other, status=1)
    kubehand("audit", "shorten-retention", config=other)
    kubehand("ask", "--user=dev", "help", config=other)
    log = kubehand("audit", config=other)
    assert (f"{200 * DAY} s old" in log, "retention was shortened" in log) == (False, True)


def test_the_installations_own_config_shortens_the_retention_only_by_saying_so(bot, kubehand):
    write_as_released(bot, age=200 * DAY)
    for audit, is_kept in (({"retention": "400d"}, True), ({}, True), ({"retention": "100d"}, False)):
        bot.configure(people=PEOPLE, audit=audit)
        bot.ask("help")
        assert (f"{200 * DAY} s old" in kubehand("audit")) == is_kept


def test_a_retention_that_reaches_before_1970_keeps_everything(bot, kubehand):
    write_as_released(bot, age=200 * DAY)
    bot.configure(people=PEOPLE, audit={"retention": "36500d"})
    kubehand("ask", "--user=dev", "help")
    assert f"{200 * DAY} s old" in kubehand("audit")


def test_a_key_replaced_amid_requests_leaves_an_intact_log(bot, kubehand):
    def ask_a_few():
        with suppress(KubehandError):
            for _ in range(3):  # too few to use up the attempts of `rotate-key`
                bot.ask("help")

    bot.ask("help")
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask_a_few)
        kubehand("rotate-key", new_secret_key=NEW_KEY)
        asking.result()
    assert "are intact" in kubehand("audit", "verify", secret_key=NEW_KEY)


def test_a_new_key_keeps_the_log_old_exports_and_waiting_secrets(bot, team, kubehand, lab, namespace, tmp_path):
    lab.kubectl("create", "secret", "generic", "old", "-n", namespace, "--from-literal=password=as-it-was")
    plans = [
        *bot.ask(f"kubectl create secret generic db -n {namespace} --from-literal=password=hunter2").plans,
        *bot.ask(f"""kubectl patch secret old -n {namespace} -p '{{"stringData":{{"password":"hunter2"}}}}'""").plans,
    ]
    (export := tmp_path / "export").write_text(bot.run("audit", "export").stdout)
    head = kubehand("audit", "verify").split()[-1]
    running_terminal = bot.terminal()
    for old, new in ((SECRET_KEY, OTHER_KEY), (OTHER_KEY, NEW_KEY)):
        assert "is replaced" in kubehand("rotate-key", secret_key=old, new_secret_key=new)
        assert "already has" in kubehand("rotate-key", secret_key=old, new_secret_key=new)
        assert "KUBEHAND_SECRET_KEY" in kubehand("audit", secret_key=old, status=1)
    before = contents(bot)
    with pytest.raises(KubehandError, match="KUBEHAND_SECRET_KEY"):
        running_terminal.send("kubectl create secret generic db --from-literal=password=hunter2")
    assert (after := contents(bot)) == {key: before[key] for key in after}

    bot.set(secret_key=NEW_KEY)
    assert "replaced before" in kubehand("rotate-key", new_secret_key=SECRET_KEY, status=1)
    assert [bot.approve(plan.id, user="sre").plans[0].state for plan in plans] == ["done", "done"]
    for name in ("db", "old"):
        assert lab.kubectl("get", "secret", name, "-n", namespace, "-o=jsonpath={.data.password}") == "aHVudGVyMg=="
    assert kubehand("audit", "--event=installation").count("key was replaced") == 2
    for arguments in ((), (f"--head={head}",), (str(export),)):
        assert "Entries 1 to" in kubehand("audit", "verify", *arguments)
    assert "are intact" in kubehand("audit", "verify", str(export), secret_key=SECRET_KEY, redis_url=None, config=None)


def test_a_new_key_keeps_saved_tools_but_does_not_vouch_for_an_altered_one(bot, kubehand, lab):
    with open_shop(lab) as shop:
        kubehand("tools", "import", str(FOLDER / "tools" / "pods_without_limits.yaml"), "--with", f"namespace={shop}")
    exported = kubehand("tools", "export", "pods_without_limits")
    kubehand("rotate-key", new_secret_key=OTHER_KEY)
    assert kubehand("tools", "export", "pods_without_limits", secret_key=OTHER_KEY) == exported
    redis = bot.runtime.store.redis
    [key] = redis.scan_iter(bot.runtime.store.key("tool", "*"), 5000)
    redis.append(key, " ")
    kubehand("rotate-key", secret_key=OTHER_KEY, new_secret_key=NEW_KEY)
    assert "does not match its hash" in kubehand("tools", "export", "pods_without_limits", secret_key=NEW_KEY, status=1)


def test_serve_and_worker_stop_when_the_key_is_replaced_and_do_not_start_with_the_old_one(
    bot, team, kubehand, tmp_path
):
    with SlackStandIn() as slack, (log := tmp_path / "serve.log").open("ab") as file:
        slack.install(manifest())
        tokens = {"BOT_TOKEN": slack.bot_token, "APP_TOKEN": slack.app_token, "API_URL": slack.api_url}
        tokens = {f"KUBEHAND_SLACK_{name}": value for name, value in tokens.items()}
        edge = running.start(["serve"], bot.environment | tokens, subprocess.DEVNULL, file)
        try:
            with bot.workers(fast=1, model=0) as pool:
                bot.lab.wait_for(lambda: "Serving Slack" in log.read_text(), 120, "the edge")
                kubehand("rotate-key", new_secret_key=NEW_KEY)
                assert (edge.wait(60), pool.wait(60)) == (1, 1)
        finally:
            running.stop(edge)
        for text in (log.read_text(), (tmp_path / "worker.log").read_text(), bot.run("serve", **tokens).stderr):
            assert "KUBEHAND_SECRET_KEY is not the key" in text
    assert "are intact" in kubehand("audit", "verify", secret_key=NEW_KEY)


def test_a_lost_key_is_left_behind_with_its_prefix(bot, kubehand):
    bot.ask("help")
    assert "is lost" in kubehand("rotate-key", secret_key=OTHER_KEY, new_secret_key=NEW_KEY, status=1)
    store = bot.runtime.store
    fresh = {"secret_key": NEW_KEY, "redis_prefix": f"{store.prefix}-2"}
    try:
        assert json.loads(kubehand("ask", "--json", "help", **fresh))["status"] == "answered"
    finally:
        store.redis.unlink(*store.redis.scan_iter(f"{store.prefix}-2:*", 5000))
    assert "Entries 1 to 2 are intact" in kubehand("audit", "verify")
