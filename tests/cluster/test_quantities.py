import pytest
from hypothesis import given
from hypothesis import strategies as st

from cluster.quantities import format_cpu, format_memory, format_quantity, parse_quantity, pod_resources
from core.errors import KubehandError


def asking(cpu, bound="requests", **fields):
    return {"resources": {bound: {"cpu": cpu}}, **fields}


@pytest.mark.parametrize(
    ("text", "number"),
    [("250m", 0.25), (2, 2), ("1.5Gi", 1.5 * 2**30), ("12e6", 12e6), ("1E", 1e18), ("1234n", 1234e-9), (".5k", 500)],
)
def test_every_notation_is_read(text, number):
    assert parse_quantity(text) == number


@pytest.mark.parametrize("text", ["", "1GB", "1 Gi", "Mi", "1K", "1e999", "nan"])
def test_what_is_not_a_quantity_is_refused(text):
    with pytest.raises(KubehandError, match="not a quantity"):
        parse_quantity(text)


@given(st.integers(0, 10**7), st.integers(0, 2**45))
def test_formatting_keeps_millicores_and_never_lowers_memory(millicores, size):
    assert parse_quantity(format_cpu(millicores / 1000)) == millicores / 1000
    assert size <= parse_quantity(format_memory(size)) < size + 2**20


def test_a_resource_is_formatted_by_its_name():
    given = {"limits.cpu": 1.5, "memory": 2**31, "requests.storage": 3 * 2**29, "pods": 10}
    assert [format_quantity(*each) for each in given.items()] == ["1500m", "2Gi", "1536Mi", "10"]


def test_an_init_container_runs_beside_only_the_sidecars_before_it():
    sidecar = asking("1", restartPolicy="Always")
    spec = {"initContainers": [sidecar, asking("4"), sidecar], "containers": [asking("1"), asking("1", "limits")]}
    assert pod_resources(spec, "requests") == {"cpu": 5}
    assert pod_resources({**spec, "initContainers": [sidecar, sidecar]}, "requests") == {"cpu": 4}
    assert pod_resources(spec, "limits") == {"cpu": 1}


def test_a_pod_level_figure_wins_and_overhead_is_added():
    spec = asking("2", containers=[asking("1")], overhead={"cpu": "250m"})
    assert pod_resources(spec, "requests") == {"cpu": 2.25}
    assert pod_resources(spec, "limits") == {}
