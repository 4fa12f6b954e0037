import json
import subprocess
import zipfile

import pytest
import yaml
from click.testing import CliRunner
from redis import AuthenticationError, Redis

from bot.cli.main import main
from bot.slack.manifest import SCOPES
from core.config_file import read_config
from lab.cluster import redis_server_path
from lab.cluster.processes import dying_with_parent, free_ports
from lab.cluster.waiting import wait_for

TEAMS = ("--teams-app-id", "6f1c2a9e-0b7d-4c55-9e3a-2d8f4b1a7c60", "--teams-url", "https://kubehand.example.com")


def init(folder, *arguments, contexts=()):
    kubeconfig = folder.parent / "kubeconfig"
    listed = [{"name": name, "context": {"cluster": "c", "user": "u"}} for name in contexts]
    if contexts:
        kubeconfig.write_text(yaml.safe_dump({"contexts": listed, "current-context": contexts[0]}))
    return CliRunner().invoke(main, ["init", str(folder), *arguments], env={"KUBECONFIG": str(kubeconfig)})


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "my bot"


def test_the_config_is_valid_read_only_and_names_each_context_as_people_would(folder):
    eks = "arn:aws:eks:eu-west-1:123456789012:cluster/prod"
    contexts = (eks, "gke_acme_europe-west1_staging", "admin@twin", "viewer@twin", "no", "1.10", "a: {b}, #c")
    assert (
        init(folder, "--slack-id=U0123ABCD", "--user=me@example.com", "--channel=#shop", contexts=contexts).exit_code
        == 0
    )
    config = read_config(folder / "kubehand.yaml")
    assert [cluster.context for cluster in config.clusters.values()] == list(contexts)
    assert list(config.clusters) == ["prod", "staging", *contexts[2:]]
    assert config.read_only
    assert (config.people["me"].slack, config.people["me"].user) == (("U0123ABCD",), "me@example.com")
    assert (config.channels[0].match, config.channels[0].default_cluster) == (("shop",), "prod")


def test_the_examples_in_the_config_are_valid_too(folder):
    init(folder)
    path = folder / "kubehand.yaml"
    path.write_text(
        path.read_text().replace("  # lead:", "  lead:").replace("  # - ", "  - ").replace("# namespaces", "namespaces")
    )
    assert len(read_config(path).rules) == 4


def test_with_no_kubeconfig_it_says_so_and_still_writes_a_valid_config(folder):
    assert "There is no kubeconfig" in init(folder).output
    assert list(read_config(folder / "kubehand.yaml").clusters) == ["main"]


def test_the_secrets_are_private_and_a_shell_can_load_them(folder):
    init(folder)
    assert (folder / "kubehand.env").stat().st_mode & 0o777 == 0o600
    script = '. ./kubehand.env; echo "$KUBEHAND_CONFIG"; echo "${#KUBEHAND_SECRET_KEY}"'
    assert subprocess.check_output(["sh", "-c", script], cwd=folder, text=True) == f"{folder}/kubehand.yaml\n64\n"


def redis_url(folder):
    script = '. ./kubehand.env; printf %s "$KUBEHAND_REDIS_URL"'
    return subprocess.check_output(["sh", "-c", script], cwd=folder, text=True)


@pytest.mark.lab
def test_its_redis_takes_only_the_password_in_the_secrets_which_is_not_printed(folder):
    output, url = init(folder).output, redis_url(folder)
    password = url.split(":")[2].partition("@")[0]
    assert len(password) >= 32
    assert password not in output
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / "redis.conf")] == [0o700, 0o600]
    [port], log = free_ports(1), folder / "redis.log"
    command = [redis_server_path(), folder / "redis.conf", "--port", str(port)]
    with subprocess.Popen(command, preexec_fn=dying_with_parent()) as server:
        try:
            wait_for(lambda: log.exists() and "Ready to accept" in log.read_text())
            with pytest.raises(AuthenticationError):
                Redis.from_url(f"redis://localhost:{port}").ping()
            assert Redis.from_url(url.replace(":6479/", f":{port}/")).config_get("appendfsync") == {
                "appendfsync": "always"
            }
        finally:
            server.kill()
    init(other := folder.parent / "other")
    assert password not in redis_url(other)


@pytest.mark.parametrize("name", ["kubehand.env", "redis.conf"])
def test_a_file_that_is_written_again_has_the_password_of_the_one_that_is_kept(folder, name):
    init(folder)
    before = redis_url(folder), (folder / "redis.conf").read_text()
    (folder / name).unlink()
    init(folder)
    assert (redis_url(folder), (folder / "redis.conf").read_text()) == before


def test_git_leaves_out_the_secrets(folder):
    init(folder)
    listed = subprocess.check_output(
        "git init -q && git ls-files -o --exclude-standard", shell=True, cwd=folder, text=True
    )
    assert listed.split() == [".gitignore", "kubehand.yaml", "slack-manifest.json"]


def test_a_second_run_keeps_every_file_says_so_and_adds_the_teams_package(folder):
    assert "--teams-app-id" in init(folder).output
    (folder / "kubehand.yaml").write_text("mine")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    result = init(folder, *TEAMS)
    assert result.output.count("Kept") == len(before)
    assert "kubehand.yaml, which differs" in result.output
    assert {path: path.read_bytes() for path in before} == before
    assert json.loads(zipfile.ZipFile(folder / "teams-app.zip").read("manifest.json"))["id"] == TEAMS[1]


def test_the_slack_manifest_has_only_our_scopes_and_the_address_given(folder):
    init(folder, "--slack-url=https://kubehand.example.com")
    manifest = json.loads((folder / "slack-manifest.json").read_text())
    assert manifest["oauth_config"]["scopes"] == {"bot": list(SCOPES)}
    assert manifest["settings"]["interactivity"]["request_url"] == "https://kubehand.example.com/slack/events"
    assert "KUBEHAND_SLACK_SIGNING_SECRET=" in (folder / "kubehand.env").read_text()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--slack-id=@me"], "member ID"),
        (["--user=system:admin"], "never impersonates"),
        (["--slack-url=example.com"], "https://"),
        (TEAMS[:2], "needs both"),
        (["--teams-app-id=7", *TEAMS[2:]], "GUID"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(folder, arguments, complaint):
    result = init(folder, *arguments)
    assert (result.exit_code, folder.exists()) == (1, False)
    assert complaint in result.output
