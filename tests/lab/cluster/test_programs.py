import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.cluster import LabError, programs, redis_server_path


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBEHAND_LAB_CACHE", str(tmp_path / "cache"))


def test_callers_at_the_same_moment_share_one_fetch(monkeypatch):
    fetches = []

    def install(specs, prefix):
        fetches.append(specs)
        time.sleep(0.1)

    monkeypatch.setattr(programs, "_install_conda", install)
    with ThreadPoolExecutor() as pool:
        paths = set(pool.map(lambda _: redis_server_path(), range(4)))
    assert len(paths) == len(fetches) == 1


def test_an_interrupted_fetch_is_thrown_away_and_done_again(monkeypatch):
    def interrupted(specs, prefix):
        (prefix / "half").touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(programs, "_install_conda", interrupted)
    with pytest.raises(KeyboardInterrupt):
        redis_server_path()
    monkeypatch.setattr(programs, "_install_conda", lambda specs, prefix: (prefix / "whole").touch())
    assert [path.name for path in redis_server_path().parents[1].glob("[a-z]*")] == ["whole"]


def test_a_machine_without_apt_is_told_what_could_not_be_fetched(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(LabError, match=r"Could not fetch containerd.*no apt-get"):
        programs.node_programs(programs.silent)
