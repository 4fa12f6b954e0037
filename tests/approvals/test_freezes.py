"""People freeze and unfreeze only where they approve, and a freeze's reason stays within its audience."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from approvals.areas import Area, widest
from tests.approvals.office import NAMES, channel, person, private, sender
from tests.samples import config_map


@pytest.fixture
def office(office, namespace):
    """lead approves in the test's namespace, and boss everywhere."""
    office.usual["rules"] = [{"namespaces": namespace, "approvers": ["lead", "boss"]}, {"approvers": "boss"}]
    office.configure()
    return office


def is_frozen(office, namespace):
    answer = office.text("dev", f"kubectl apply -n {namespace} -f - <<EOF\n{json.dumps(config_map('never'))}\nEOF")
    assert ("froze changes" in answer) != ("needs 1 of" in answer), answer
    return "froze changes" in answer


def test_a_bare_freeze_reaches_only_where_the_person_approves(office, namespace):
    answer = office.text("lead", "freeze", private("lead"))
    assert f"Changes to {namespace} on lab are frozen" in answer
    assert "The rest of lab is not frozen" in answer
    assert (is_frozen(office, namespace), is_frozen(office, "default")) == (True, False)

    for text in ("freeze default", "on lab: freeze the default namespace"):
        assert "Only boss can freeze or unfreeze changes to default on lab" in office.text("lead", text)
    office.say("lead", "freeze lab")
    assert not is_frozen(office, "default")


def test_a_bare_unfreeze_lifts_nothing_beyond_where_the_person_approves(office, namespace):
    for text in ("freeze default", f"freeze {namespace}"):
        office.say("boss", text)
    office.say("lead", "unfreeze", private("lead"))
    assert (is_frozen(office, namespace), is_frozen(office, "default")) == (False, True)

    office.say("boss", "freeze")
    for text in ("unfreeze", "unfreeze all", "unfreeze lab", "unfreeze default", f"unfreeze {namespace}"):
        assert "does not name a freeze that you can end" in office.text("lead", text, private("lead"))
    assert is_frozen(office, namespace)


def test_an_earlier_rule_takes_its_namespace_from_the_approvers_of_a_later_one(office, namespace):
    office.configure(rules=[{"namespaces": namespace, "approvers": "lead"}, {"approvers": "boss"}])
    assert f"lab (except {namespace}) are frozen" in office.text("boss", "freeze")
    assert (is_frozen(office, namespace), is_frozen(office, "default")) == (False, True)

    office.say("lead", "freeze")
    office.say("boss", "unfreeze everything")
    assert (is_frozen(office, namespace), is_frozen(office, "default")) == (True, False)

    office.configure(rules=[{"namespaces": namespace, "approvers": "lead"}, {"approvers": "boss"}], freezers="ops")
    assert "Only ops" in office.text("lead", "unfreeze")
    assert "no longer frozen" in office.text("ops", "unfreeze")


def test_unfreeze_asks_when_several_match_and_takes_a_button_or_a_word(office, namespace):
    for text in ("freeze", "freeze default", f"freeze {namespace}"):
        office.say("boss", text)
    [question] = office.say("boss", "unfreeze")
    choices = {button.label: button.action for button in question.buttons}
    assert (question.status, [*choices]) == ("question", ["lab", "default on lab", f"{namespace} on lab", "All"])
    assert office.text("boss", "freezes").count("froze changes") == 3

    assert office.text("boss", choices["lab"]).count("Still in force") == 2
    office.say("boss", "unfreeze")
    office.say("boss", "default")
    assert (is_frozen(office, namespace), is_frozen(office, "default")) == (True, False)


def test_a_reason_given_in_a_private_channel_stays_there(office, lab, namespace):
    office.configure(break_glass={"people": "ops"})
    war_room, elsewhere = channel("war-room"), channel("other")
    waiting = office.ask("kubectl create configmap waiting")
    office.say("boss", "freeze: breach under investigation", war_room)

    assert "breach" in office.text("dev", "pending", channel("war-room", "2"))
    assert "breach" in office.text("boss", "freezes", private("boss"))
    office.sent.clear()
    for where in (elsewhere, private("dev")):
        for text in ("pending", "are we frozen?", f"kubectl create configmap a -n {namespace}"):
            assert "boss froze changes to lab" in office.text("dev", text, where)
    assert "froze changes" in office.click("lead", waiting)
    assert "froze changes" in office.text("lead", "unfreeze", elsewhere)
    assert "froze changes" in office.text("boss", "freeze for 1h", elsewhere)
    assert "froze changes" in office.card(office.ask("kubectl create configmap b", "ops")).as_text()
    assert not [each for each in office.sent if "breach" in each.reply.as_text()]


def test_a_reason_given_by_direct_message_stays_there(office):
    office.say("boss", "freeze: breach under investigation", private("boss"))
    assert [each in office.text("dev", "pending") for each in ("boss froze", "breach")] == [True, False]


def test_other_reasons_are_told_to_those_whom_the_freeze_concerns_and_nobody_else(office, namespace):
    people = {name: person(name) for name in NAMES} | {"ops": person("ops", ())}
    office.configure(people=people, channels=[{"match": "other", "namespaces": "default"}, {"match": "*"}])
    office.send(sender("boss"), channel(), text=f"freeze {namespace}: the sale", public=True)

    assert "the sale" in office.text("dev", "pending", private("dev"))
    assert "the sale" in office.text("dev", f"kubectl create configmap a -n {namespace}", channel("third"))
    assert namespace not in office.text("dev", "pending", channel("other"))
    assert namespace not in office.text("ops", "pending", private("ops"))
    assert "the sale" not in office.text("ops", f"kubectl create configmap a -n {namespace}", private("ops"))


PATTERNS = st.sampled_from(["*", "a", "ab", "b", "a*", "ab*", "*b", "a?", "[ab]", "a*b"])
AREAS = st.builds(Area, PATTERNS, st.lists(PATTERNS, max_size=2).map(tuple))
NAMESPACES = ("", "a", "b", "c", "aa", "ab", "bb", "abb", "abc", "acb")


def names(*areas):
    return {name for name in NAMESPACES if any(area.has(name) for area in areas if area)}


@given(st.lists(AREAS, min_size=2, max_size=4), PATTERNS)
def test_reckoning_with_patterns_never_widens_an_area(areas, pattern):
    first, second, *_ = areas
    assert names(*widest(areas)) == names(*areas)
    assert names(first.within(pattern)) <= names(first) & names(Area(pattern))
    assert not first.contains(second) or names(second) <= names(first)
