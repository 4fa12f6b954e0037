"""Clusters, namespaces and people whose rights are narrow."""

import secrets

import pytest

BOTH = ("prod-eu", "staging")


@pytest.fixture
def thread():
    return secrets.token_hex(4)


@pytest.mark.parametrize(
    "message",
    [
        "restart cart in prod-eu",
        "on prod-eu, restart cart",
        "restart cart in prod-eu/shop",
        "restart cart in the prod-eu cluster",
    ],
)
def test_a_message_can_name_its_cluster(shop, message):
    shop.configure(BOTH, default_cluster="staging")
    assert shop.meaning(message).endswith("prod-eu: Deployment shop/cart")


def test_a_channels_default_cluster_applies_until_the_thread_chooses_another(shop, thread):
    shop.configure(BOTH, default_cluster="staging")
    assert shop.meaning("restart cart", thread).endswith("staging: Deployment shop/cart")
    assert "now about prod-eu, namespace outlet" in shop.meaning("use prod-eu outlet", thread)
    assert shop.meaning("restart web", thread).endswith("prod-eu: Deployment outlet/web")
    assert shop.meaning("restart cart").endswith("staging: Deployment shop/cart")


@pytest.mark.parametrize("message", ["restart cart", "kubectl rollout restart deploy/cart -n shop"])
def test_with_no_default_each_button_runs_the_change_on_its_cluster(shop, message):
    shop.configure(BOTH)
    asked = shop.bot.ask(shop.localised(message), thread=secrets.token_hex(4))
    assert (asked.reply.status, asked.plans) == ("question", ())
    answers = [shop.bot.ask(button.action, thread=secrets.token_hex(4)) for button in asked.reply.buttons]
    assert [answer.plans[0].plan.cluster for answer in answers] == [*BOTH]


def test_typing_the_clusters_name_answers_the_question_for_the_person_who_was_asked(shop, thread):
    shop.configure(BOTH)
    shop.bot.ask("restart cart", thread=thread)
    assert not shop.bot.ask("staging", thread=thread, user="lead").plans
    assert shop.bot.ask("staging", thread=thread).plans[0].plan.cluster == "staging"


def test_part_of_a_clusters_name_is_offered_and_never_chosen(shop):
    shop.configure(("prod-eu", "prod-us"), default_cluster="prod-eu", namespaces=["*"])
    assert shop.meaning("restart cart in prod").endswith("[prod-eu] [prod-us]")


def test_a_change_asks_when_the_thread_was_just_about_another_cluster(shop, thread):
    shop.configure(BOTH, default_cluster="staging")
    shop.meaning("describe cart on prod-eu", thread)
    assert "Which cluster: prod-eu" in shop.meaning("restart cart", thread)
    shop.meaning("describe cart on prod-eu", thread)
    assert shop.meaning("restart it", thread).endswith("prod-eu: Deployment shop/cart")


def test_a_word_that_is_both_a_cluster_and_a_namespace_is_asked_about(shop, thread):
    shop.configure(("staging", shop.real["shop"]), default_cluster="staging")
    assert "is a cluster, and also a namespace" in shop.meaning("restart cart in shop", thread)
    assert shop.meaning("the one on staging", thread).endswith("staging: Deployment shop/cart")


def test_a_name_outside_the_channels_scope_is_neither_found_nor_offered(shop):
    shop.configure(namespaces=[shop.real["outlet"]])
    assert shop.meaning("restart cart").strip().endswith("There is no workload cart in outlet on lab.")


def test_names_resolve_for_someone_who_may_not_list_across_the_cluster(shop):
    user = f"u{secrets.token_hex(4)}"
    shop.lab.kubectl("-n", shop.real["shop"], "create", "rolebinding", user, "--clusterrole=edit", f"--user={user}")
    for namespaces in ([shop.real["outlet"], shop.real["shop"]], [shop.real["shop"], "*"]):
        shop.configure(user=user, namespaces=namespaces)
        assert shop.meaning("restart cart").endswith("Deployment shop/cart")
        assert "pods in shop" in shop.meaning("get pods in shop")
        assert "logs(name=deployment.apps/checkout" in shop.meaning("errors in checkout")


def test_a_named_workload_costs_one_small_request_for_each_kind(shop):
    shop.configure(namespaces=["*"])
    shop.meaning("restart cart in shop")  # warms discovery
    before = len(_as_user(shop))
    shop.meaning("how many replicas does cart have in shop")
    assert len(_as_user(shop)) - before <= 6


def _as_user(shop):
    events = shop.lab.audit_events(user_agent="kubehand/")
    return [each for each in events if each.get("impersonatedUser", {}).get("username") == shop.user]


def test_help_says_what_this_person_can_do_here(shop):
    shop.configure(BOTH, default_cluster="staging")
    said = shop.meaning("help")
    for fact in (
        f"Kubernetes user {shop.user}",
        "prod-eu and staging (in use)",
        "shop and outlet",
        "1 of lead",
        "Model: none",
    ):
        assert fact in said


@pytest.mark.node
def test_fix_it_proposes_the_fix_that_the_diagnosis_offered(shop, thread):
    place = shop.real["outlet"]
    shop.lab.kubectl("-n", place, "create", "deployment", "kiosk", "--image=lab.local/app:1")
    shop.lab.kubectl("-n", place, "rollout", "status", "deploy/kiosk")
    shop.lab.kubectl("-n", place, "set", "image", "deploy/kiosk", "app=lab.local/app:9")
    shop.lab.wait_for(lambda: shop.turn("why is kiosk stuck?", thread).reply.findings)
    assert "action=undo" in shop.meaning("fix it", thread)
    assert "action=undo" in shop.meaning("fix kiosk")
    assert "no fix that I can propose" in shop.meaning("fix cart")


def test_the_evidence_button_is_understood(shop):
    assert "detailed=True" in shop.meaning("evidence for deployment/cart in shop on lab")
    assert "kind=namespace name=shop detailed=True" in shop.meaning("evidence for namespace/shop on lab")
    assert "namespace=* detailed=True" in shop.meaning("evidence for everything on lab")
