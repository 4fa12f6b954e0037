import json
import subprocess
import zipfile

import pytest
import yaml
from click.testing import CliRunner

from bot.cli.main import main
from bot.slack.manifest import SCOPES
from core.config_file import read_config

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
