from threading import Barrier

import pytest

from cluster.errors import ClusterError
from cluster.fan_out import fan_out


def test_clusters_are_asked_at_once_and_one_failure_costs_no_other_answer():
    together, down = Barrier(3, timeout=30), ClusterError("us did not answer")

    def ask(cluster):
        together.wait()
        if cluster == "us":
            raise down
        return cluster.upper()

    found = fan_out(["eu", "us", "asia", "eu"], ask)
    assert list(found.answers.items()) == [("eu", "EU"), ("asia", "ASIA")]
    assert found.failures == {"us": down}


def test_a_bug_is_not_passed_off_as_a_cluster_that_is_down():
    with pytest.raises(KeyError):
        fan_out(["eu", "us"], {"eu": 1}.__getitem__)
