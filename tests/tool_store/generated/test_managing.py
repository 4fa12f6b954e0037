"""Saved tools, in chat and at the command line, with no model."""

import json
import re

import pytest
from click.testing import CliRunner

from bot.cli.main import main
from tests.saved_tools import FOLDER, edited, events, registry_of, sample, unproved

NAME = "pods_without_limits"
FILE = FOLDER / "tools" / f"{NAME}.yaml"


def text(answer):
    return answer.reply.as_text()


def with_a_lead(bot):
    people = {name: {"terminal": name, "user": name} for name in ("dev", "lead", "other-lead")}
    bot.configure(people=people, rules=[{"approvers": ["lead", "other-lead"]}])


def test_a_tool_is_imported_listed_run_shown_and_exported_in_chat(bot, shop):
    assert "no saved tools" in text(bot.ask("list tools"))
    assert f"Saved {NAME} v1" in text(bot.ask("import tool", files=[FILE.read_text()], namespace=shop))
    assert "already exactly" in text(bot.ask(f"import this tool:\n```yaml\n{FILE.read_text()}```", namespace=shop))

    answer = bot.ask(f"run tool {NAME} minimum=1 label=app in {shop}")
    assert f"5 rows from generated code ({NAME} v1, namespace={shop} minimum=1 label=app)" in text(answer)
    shown = text(bot.ask(answer.reply.buttons[0].action))
    assert sample().source in shown
    assert "imported by dev; 1 use, 0 failed" in shown
    assert "2 rows" in text(bot.ask(f"run {NAME}", namespace=shop))
    assert "(v1, 2 uses, 0 failed)" in text(bot.ask("what tools do you have?"))
    assert NAME in text(bot.ask("list tools about containers with no limits"))
    assert bot.ask(f"export tool {NAME}").reply.parts[0].text == sample().as_yaml()
    assert "namespace=* minimum=9" in text(bot.ask(f"run tool {NAME} minimum=9 in all namespaces", namespace=shop))
    assert events(bot) == [("imported", f"{NAME} v1")]


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (f"run tool {NAME} minimum=few", 'minimum must be of type integer, and "few" is not'),
        (f"run tool {NAME} colour=red", "no parameter colour; it takes namespace, minimum and label"),
        (f"run tool {NAME} namespace=Not_Valid", "not a valid name for a namespace"),
        (f"run tool {NAME} namespace=defualt", "There is no namespace defualt"),
        ("run tool pods_without_limit", f"Did you mean {NAME}?"),
        ("run idle_claims", "There is no tool idle_claims here"),
        (f"roll back tool {NAME}", "no earlier version"),
        (f"show tool {NAME} v7", "is not kept"),
        ("import tool ```name: [```", "YAML is broken"),
        ("import tool ```name: some_tool```", "description: Field required"),
    ],
)
def test_bad_input_is_explained_and_not_held_against_the_tool(bot, message, reason):
    saved = registry_of(bot).add(sample())
    answer = bot.ask(message)
    assert (answer.reply.status, registry_of(bot).counts(saved)) == ("failed", {})
    assert reason in text(answer)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [("unlimited >= minimum", "unlimited > minimum", "fails example 1"), ("continue", "continue # \u202e", "U+202E")],
)
def test_an_import_that_fails_a_check_saves_nothing(bot, shop, old, new, reason):
    assert reason in text(bot.ask("import tool", files=[edited(sample(), old, new).as_yaml()], namespace=shop))
    assert registry_of(bot).names() == []


def test_a_tool_that_keeps_failing_is_disabled_and_rolling_back_mends_it(bot, shop):
    registry_of(bot).add(sample())
    registry_of(bot).add(unproved("1 / 0", name=NAME))
    answers = [text(bot.ask(f"run tool {NAME}", namespace=shop)) for _ in range(4)]
    assert ["ZeroDivisionError" in each for each in answers] == [True, True, True, False]
    assert "I have disabled it" in answers[2]
    assert registry_of(bot).search("pods without limits", 3) == []

    assert "now at v1" in text(bot.ask(f"rollback tool {NAME} to v1"))
    assert "2 rows" in text(bot.ask(f"run tool {NAME}", namespace=shop))
    assert "3 uses, 3 failed" in text(bot.ask(f"show tool {NAME}"))
    assert "(v1 is in use)" in text(bot.ask(f"show tool {NAME} v2"))
    assert [state for state, _ in events(bot)] == ["imported", "imported", "disabled", "rolled back"]


def test_a_tool_is_shared_only_by_an_approver_who_was_shown_that_version(bot):
    with_a_lead(bot)
    here, elsewhere = registry_of(bot), registry_of(bot, "another-channel")
    here.add(sample(), "some:model")
    assert bot.ask(f"share tool {NAME}").reply.status == "refused"

    review = bot.ask(f"share tool {NAME}", user="lead")
    confirmation = review.reply.buttons[0].action
    assert sample().source in text(review)
    assert bot.ask(confirmation).reply.status == "refused"
    assert "you have not been shown" in text(bot.ask(confirmation, user="other-lead"))
    second = here.add(edited(sample(), "(none)", "(nobody)")).definition
    again = bot.ask(confirmation, user="lead")
    assert "(nobody)" in text(again)
    assert (elsewhere.find(NAME), elsewhere.search("pods without limits", 3)) == (None, [])

    assert "now shared" in text(bot.ask(again.reply.buttons[0].action, user="lead"))
    assert [each.definition for each in elsewhere.get(NAME).record.versions] == [second]
    for verb in ("disable", "delete", "roll back"):
        assert "Only an approver" in text(bot.ask(f"{verb} tool {NAME}"))
    assert "is disabled" in text(bot.ask(f"disable tool {NAME}", user="lead"))
    assert "is enabled" in text(bot.ask(f"enable tool {NAME}", user="lead"))
    assert ("shared", f"{NAME} v1") in events(bot)


def test_a_schedule_can_run_a_tool_but_neither_propose_nor_manage(bot, shop):
    for name in (NAME, "set_missing_memory_limits"):
        registry_of(bot).add(sample(name))

    def scheduled(message):
        return bot.ask(f'every hour run "{message}"', namespace=shop).reply

    [id] = set(re.findall(r"\bs-\w{4}\b", scheduled(f"run tool {NAME}").as_text()))
    assert "ledger" in text(bot.ask(f"run {id} now"))
    for message in ("run tool set_missing_memory_limits", f"delete tool {NAME}"):
        reply = scheduled(message)
        assert (reply.status, "schedule" in reply.as_text()) == ("refused", True)


def test_what_a_tool_returns_is_one_bounded_line_a_cell(bot, shop):
    registry_of(bot).add(unproved("return [{'out': 'a\\n\\x1b[2J<!channel>' + 'x' * 900}]"))
    assert bot.ask("run tool probe_tool").reply.parts[0].text == "OUT\na  [2J<!channel>" + "x" * 183 + "…"


def test_the_command_line_imports_exports_and_shares(bot, shop, tmp_path):
    def tools(*arguments, status=0):
        result = CliRunner().invoke(main, ["tools", *map(str, arguments)], env=bot.environment)
        assert result.exit_code == status, result.output
        return result.output

    (broken := tmp_path / "broken.yaml").write_bytes(b"\xff\xfe")
    assert "was not saved" in tools("import", FILE, "--check", "--namespace", shop)
    both = tools("import", broken, FILE, "--with", f"namespace={shop}", "--channel", "slack:C1", status=1)
    assert "not UTF-8" in both
    assert "no saved tools" in tools("list")
    assert tools("export", NAME, "--channel", "slack:C1") == sample().as_yaml()

    tools("share", NAME, "--channel", "slack:C1", "--hash", "0000", status=1)
    command = tools("share", NAME, "--channel", "slack:C1").splitlines()[-1].partition("kubehand tools ")[2]
    assert "now shared" in tools(*command.split())
    assert "ledger" in json.loads(tools("run", NAME, f"namespace={shop}", "label=a b", "--json"))["text"]
    for verb, said in {"show": "shared with", "disable": "disabled", "enable": "enabled", "delete": "Deleted"}.items():
        assert said in tools(verb, NAME)
    assert "no tool" in tools("rollback", NAME, status=1)


def test_the_tool_in_the_docs_passes_its_checks(bot, shop):
    page = (FOLDER.parents[2] / "docs" / "generated-tools.md").read_text()
    definition = page.partition("```yaml\n")[2].partition("```")[0]
    assert "Saved big_claims v1" in text(bot.ask("import tool", files=[definition], namespace=shop))
    assert "Nothing matches" in text(bot.ask('run tool big_claims size=9Ei namespace="*"'))
