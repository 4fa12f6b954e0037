import pytest

from cluster.errors import NotFound
from cluster.names import AmbiguousName, Names


@pytest.fixture
def names(bot, namespace):
    bot.lab.kubectl("create", "configmap", f"{namespace}-settings", "-n", namespace)
    return Names(bot.context().reader)


def test_a_name_is_found_in_the_first_kind_and_the_only_namespace_that_has_it(names, namespace):
    found = names.one(f"{namespace}-settings", ["secrets", "configmaps"])
    assert (found.kind, found.namespace) == ("ConfigMap", namespace)


def test_a_name_in_several_namespaces_is_a_question(names, namespace):
    with pytest.raises(AmbiguousName) as question:
        names.one("kube-root-ca.crt", ["configmaps"])
    assert {"default", "kube-public"} <= set(question.value.namespaces)


@pytest.mark.parametrize(
    ("name", "place", "words"),
    [
        ("{ns}-setings", "{ns}", "Did you mean {ns}-settings?"),
        ("{ns}-settings", "kube-node-lease", "There is one in {ns}."),
        ("{ns}-settings", "nowhere-at-all", "There is no namespace nowhere-at-all"),
    ],
)
def test_a_missing_name_says_what_was_probably_meant(names, namespace, name, place, words):
    with pytest.raises(NotFound) as error:
        names.one(name.format(ns=namespace), ["configmaps"], place.format(ns=namespace))
    assert words.format(ns=namespace) in str(error.value)
