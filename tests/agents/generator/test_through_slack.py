"""Real `serve` and `worker` processes. The model is scripted; the sandbox, the proof and the cluster are not."""

from lab.models import ModelServer, call
from lab.stage import empty_stage
from tests.agents.generator.scripts import repeat, writing
from tests.saved_tools import edited, open_shop, sample


def test_a_tool_is_written_reused_after_a_restart_and_changes_things_only_through_a_card(lab, tmp_path):
    reading, changing = sample(), sample("set_missing_memory_limits")
    with open_shop(lab) as shop, ModelServer() as model, empty_stage(lab, tmp_path, shop) as stage:
        slack = stage.slack
        stage.environment |= {f"KUBEHAND_{name.upper()}": value for name, value in model.settings().items()}
        workers, _ = stage.start_workers(fast=1), stage.start_edge()
        stage.wait_until_up()

        def ask(text, *containing, files=None, **expected):
            asked = slack.say(stage.engineer, stage.channel, f"@kubehand {text}", **({"files": files} if files else {}))
            return slack.wait_for_reply(asked, *containing, timeout=90, **expected)

        model.script(*writing(reading))
        source = f"Source of {reading.name}"
        answer = ask("which pods run two or more containers with no limits, grouped by team?", button=source)
        assert [name in answer.plain for name in ("ledger", "indexer", "tidy", "generated")] == [
            True,
            True,
            False,
            True,
        ]
        slack.click(stage.colleague, answer, source)
        slack.wait_for_reply(answer, "def run(", timeout=60)

        workers.terminate()
        workers.wait(40)
        stage.start_workers(fast=1)
        hungry = edited(reading, "    rows: list", "    kept = 'x' * 10**10\n    rows: list")
        ask("import tool", "MiB of memory", files={"hungry.yaml": hungry.as_yaml()})
        before = len(model.requests)
        model.script(call(f"saved_{reading.name}", minimum=1), repeat)
        assert "tidy" in ask("who has even a single uncapped container in a pod, per team?", button=source).plain
        assert len(model.requests) == before + 2

        model.script(*writing(changing, "write_change_tool")[:-1], "Only cart lacks a limit.")
        model.otherwise = call("stay_silent")
        card = ask("wherever a container has a memory request but no limit, make it double", button="Reject")
        assert "200Mi" in card.plain
        assert any("Worked out by generated code" in message.plain for message in slack.transcript)
        ask(f"delete tool {changing.name}", "Deleted")  # the plan holds operations, and has no use for the code
        assert lab.writes(shop, user_agent="kubehand/") == []
        slack.click(stage.lead, card, card.buttons[0])
        [write] = lab.wait_for(lambda: lab.writes(shop, user_agent="kubehand/"))
        assert (write["objectRef"]["name"], write["impersonatedUser"]["username"]) == ("cart", "on-call")
        assert "200Mi" in lab.kubectl("get", "deploy/cart", "-n", shop, "-o", "jsonpath={..limits.memory}")
    assert model.faults == []
    assert "Traceback" not in stage.log()
