import os

import pytest
import yaml

from cluster.credentials import choose_cluster, contexts, credentials_for
from core.access import Access, Caller
from core.config import Config
from core.errors import KubehandError, Question, Refusal


def kubeconfig(folder, name):
    content = {
        "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": f"https://{name}.invalid"}}],
        "users": [{"name": name, "user": {"token": "t"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": "shop"}}],
    }
    (folder / name).write_text(yaml.safe_dump(content))
    return str(folder / name)


def test_of_several_files_the_first_names_the_current_context_as_it_does_for_kubectl(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(kubeconfig(tmp_path, name) for name in ("staging", "prod")))
    assert contexts(None) == ({"staging": "shop", "prod": "shop"}, "staging")


def test_the_only_context_stands_for_one_cluster_but_never_for_two(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", kubeconfig(tmp_path, "arn"))
    assert credentials_for(Config(clusters={"prod": {}}), "prod").server == "https://arn.invalid"
    with pytest.raises(KubehandError, match="no context staging"):
        credentials_for(Config(clusters={"prod": {}, "staging": {}}), "staging")


def test_a_cluster_is_never_guessed():
    access = Access(caller=Caller(name="dev", identity=None), clusters=("prod-eu", "staging"))
    with pytest.raises(Question, match="prod-eu or staging"):
        choose_cluster(access, None)
    with pytest.raises(Refusal, match="Did you mean prod-eu"):
        choose_cluster(access, "prod-us")


def test_a_damaged_kubeconfig_is_named_but_not_quoted(tmp_path):
    (tmp_path / "config").write_text("users:\n- token: swordfish\n  : [")
    with pytest.raises(KubehandError, match="damaged") as raised:
        contexts(str(tmp_path / "config"))
    assert "swordfish" not in str(raised.value)
