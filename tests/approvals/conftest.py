import json

import pytest

from tests.approvals.office import ADMINS, Office


@pytest.fixture(scope="session")
def _admins(lab):
    group = {"apiGroup": "rbac.authorization.k8s.io"}
    binding = {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRoleBinding",
        "metadata": {"name": ADMINS},
        "roleRef": {**group, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{**group, "kind": "Group", "name": ADMINS}],
    }
    lab.apply(json.dumps(binding))
    yield
    lab.kubectl("delete", "clusterrolebinding", ADMINS, check=False)


@pytest.fixture
def office(bot, namespace, _admins):
    return Office(bot, namespace)
