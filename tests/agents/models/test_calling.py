"""The real provider clients, over HTTP, against servers that refuse what the providers refuse."""

import json
import select
import socket
import time

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langsmith.utils import get_env_var, tracing_is_enabled
from pydantic import BaseModel

from agents.models.failures import Declined, ModelFailure, OverBudget, Stopped, TooLong
from agents.models.messages import UNREADABLE
from agents.models.schemas import ToolSpec, schema_of
from agents.supervisor import controls
from lab.models import Call, Fails, Says, call
from tool_store.catalogue import built_in_tools

PROVIDERS = ["openai", "azure_openai", "anthropic", "ollama"]
OPENING = [SystemMessage("Be brief."), HumanMessage("How many pods?")]
TOOLS = [ToolSpec(name, tool.description, schema_of(tool.arguments)) for name, tool in built_in_tools().items()]
TOOLS += map(controls.spec, controls.CONTROLS)


class Verdict(BaseModel):
    ready: int


def answered(reply):
    return [reply, *(ToolMessage("3", tool_call_id=each["id"]) for each in reply.tool_calls)]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_every_tool_is_accepted_and_parallel_calls_make_the_round_trip(serve, models, store, provider):
    server = serve(provider, [call("get", kind="pods"), call("events")], "Three.")
    caller = models(server)
    reply = caller.chat(OPENING, TOOLS)
    assert [(each["name"], each["args"]) for each in reply.tool_calls] == [("get", {"kind": "pods"}), ("events", {})]
    assert caller.chat([*OPENING, *answered(reply)], TOOLS).text == "Three."
    assert server.requests[1].results == ["3", "3"]
    recorded = store.redis.hgetall(store.key("usage", "request", "r1"))
    assert int(recorded[b"sent"]) == sum(request.size // 4 for request in server.requests)
    assert (caller.budget.steps, caller.budget.tokens) == (2, int(recorded[b"tokens"]))


@pytest.mark.parametrize("provider", ["openai", "azure_openai", "anthropic"])
def test_the_stand_in_rejects_a_call_with_no_result_and_an_invalid_schema(serve, models, provider):
    server = serve(provider)
    unanswered = AIMessage("", tool_calls=[{"name": "get", "args": {}, "id": "call_1"}])
    with pytest.raises(ModelFailure, match=r"rejected the request \(400\).*tool"):
        models(server).chat([*OPENING, unanswered, HumanMessage("Well?")], TOOLS)
    with pytest.raises(ModelFailure, match="array schema missing items"):
        models(server).chat(
            OPENING, [ToolSpec("bad", "Bad.", {"type": "object", "properties": {"a": {"type": "array"}}})]
        )
    server.faults.clear()


@pytest.mark.parametrize("provider", PROVIDERS)
def test_each_kind_of_failure_is_named_for_every_provider(serve, models, provider):
    server = serve(provider, Fails(401), Fails(404), Fails(400, "No such parameter"), context=3000)
    for expected in ("refused the key", "has no model scripted", "No such parameter"):
        with pytest.raises(ModelFailure, match=expected):
            models(server).text("Be brief.", "Hello")
    with pytest.raises(TooLong):
        models(server).text("Be brief.", "long " * 4000)
    server.script(Says("Too late.", delay=30))
    with pytest.raises(ModelFailure, match="did not answer in time"):
        models(server, model_timeout=0.1).text("Be brief.", "Hello")


def test_a_streamed_answer_that_was_given_up_on_is_hung_up_on(models):
    word = json.dumps({"model": "m", "message": {"role": "assistant", "content": "and "}, "done": False})

    def go_on(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n")
        for _ in range(3000):
            connection.sendall(f"{word}\n".encode())
            time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as server:
        connections = []

        def stop_once_asked():
            if select.select([server], [], [], 0)[0]:
                connections.append(server.accept()[0])
                raise Stopped("Stopped.")

        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(Stopped):
            models(check=stop_once_asked, model="ollama:m", model_url=url).text("Be brief.", "Hello")
        with connections[0], pytest.raises(ConnectionError):
            go_on(connections[0])


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_refusal_is_not_mistaken_for_an_answer(serve, models, provider):
    with pytest.raises(Declined):
        models(serve(provider, Says(ending="refusal"))).chat(OPENING, TOOLS)


def test_a_rate_limit_is_waited_out_but_not_for_ever_or_for_long(serve, models):
    server = serve("openai", Fails(429, retry_after=0), Fails(503, retry_after=0), "Here.")
    assert models(server).text("Be brief.", "Hello") == "Here."
    for steps in ([Fails(429, retry_after=0)] * 3, [Fails(429, retry_after=600)]):
        server = serve("openai", *steps)
        with pytest.raises(ModelFailure, match="limiting requests"):
            models(server).text("Be brief.", "Hello")
        assert len(server.requests) == len(steps)


def test_the_fallback_takes_over_a_conversation_that_another_provider_began_and_keeps_it(serve, models):
    first = serve("anthropic", Says("Looking.", [call("get", kind="pods")]), Fails(529))
    second = serve("openai", "Three.", "Still three.")
    caller = models(first, **second.settings("fallback_model"))
    messages = [*OPENING, *answered(caller.chat(OPENING, TOOLS))]
    assert [caller.chat(messages, TOOLS).text for _ in range(2)] == ["Three.", "Still three."]
    assert (len(first.requests), caller.budget.steps) == (2, 4)
    assert second.requests[0].body["messages"][2]["content"] == "Looking."


def test_when_the_fallback_fails_too_both_reasons_are_given(serve, models):
    fallback = serve("ollama", Fails(404)).settings("fallback_model")
    with pytest.raises(ModelFailure, match=r"refused the key.*fallback failed too.*KUBEHAND_FALLBACK_MODEL"):
        models(serve("openai", Fails(401)), **fallback).text("Be brief.", "Hello")


def test_a_wrong_key_is_not_repeated_in_the_reply(serve, models):
    with pytest.raises(ModelFailure, match="refused the key") as failure:
        models(serve("openai", key="right"), model_key="wrong-but-private").text("Be brief.", "Hello")
    assert "private" not in str(failure.value)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-5", "should be provider:name"),
        ("openai:gpt-5", "set OPENAI_API_KEY"),
        ("anthropic:claude", "set ANTHROPIC_API_KEY"),
        ("azure_openai:mine", "Cannot set up mine"),
        ("mistralai:large", "needs langchain-mistralai"),
        ("nobody:nothing", "names the provider nobody"),
    ],
)
def test_a_setting_that_cannot_work_says_what_to_do(models, model, expected):
    with pytest.raises(ModelFailure, match=expected):
        models(model=model).text("Be brief.", "Hello")


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_a_model_with_no_tool_calling_is_noticed_once_and_then_held_to_a_schema(serve, models, provider):
    server = serve(provider, call("get", kind="pods"), "Three.", tool_calling=False)
    reply = models(server).chat(OPENING, TOOLS)
    assert reply.tool_calls[0]["args"] == {"kind": "pods"}
    assert models(server, "r2").chat([*OPENING, *answered(reply)], TOOLS, must_answer=True).text == "Three."
    refused, choosing, answering = server.requests
    assert refused.tools
    assert [len(each.schema["properties"]["call"]["anyOf"]) for each in (choosing, answering)] == [len(TOOLS) + 1, 1]
    assert [role for role, _ in answering.messages] == ["system", "user", "assistant", "user"]


@pytest.mark.parametrize("strict", ["openai", "anthropic"])
def test_broken_calls_are_mended_into_a_history_that_providers_accept(serve, models, strict):
    broken = [Call("get", '{"kind": ', "a"), Call("get", {}, "b"), Call("get", {}, "b"), Call("rm -rf", {}, "x.y:0")]
    reply = models(serve("openai", broken)).chat(OPENING, TOOLS)
    assert len({each["id"] for each in reply.tool_calls}) == 4
    assert UNREADABLE in reply.tool_calls[-1]["args"]
    assert models(serve(strict, "Sorry.")).chat([*OPENING, *answered(reply)], TOOLS).text == "Sorry."


def test_a_call_that_was_cut_off_is_never_run(serve, models):
    server = serve("anthropic", Says(calls=[call("apply", yaml="kind: NetworkPolicy")], ending="length"))
    [cut] = models(server).chat(OPENING, TOOLS).tool_calls
    assert [*cut["args"]] == [UNREADABLE]


def test_an_empty_reply_is_asked_for_again_once(serve, models):
    assert models(serve("anthropic", "", "Three.")).chat(OPENING, TOOLS).text == "Three."
    with pytest.raises(ModelFailure, match="empty or unreadable"):
        models(serve("openai", Says('{"call": '), Says("{}")), model_tools="schema").chat(OPENING, TOOLS)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_structured_answer_is_repaired_once_and_can_come_from_the_second_model(serve, models, provider):
    first, second = serve(), serve(provider, {"ready": "many"}, {"ready": 2})
    caller = models(first, **second.settings("second_model"))
    assert caller.structured("Count.", "Two are ready.", Verdict, second=True) == Verdict(ready=2)
    assert "ready: Input should be a valid integer" in second.requests[1].text
    assert (first.requests, caller.budget.steps) == ([], 2)


@pytest.mark.parametrize(
    ("limit", "later_request"),
    [
        ({"request_steps": 1}, "r1"),
        ({"request_tokens": 5}, "r1"),
        ({"daily_steps": 1}, "r2"),
        ({"daily_tokens": 5}, "r2"),
    ],
)
def test_a_spent_budget_stops_the_next_call_in_any_worker(serve, models, limit, later_request):
    server = serve("openai", "One.")
    models(server, **limit).text("Be brief.", "Hello")
    with pytest.raises(OverBudget, match=next(iter(limit)).upper()):
        models(server, later_request, **limit).text("Be brief.", "Hello")
    assert len(server.requests) == 1


def test_a_hanging_call_ends_at_the_deadline_or_on_stop(serve, models):
    server = serve("openai", Says("Too late.", delay=60), Says("Too late.", delay=60))

    def stop_once_asked():
        if server.requests:
            raise Stopped("Stopped.")

    with pytest.raises(Stopped):
        models(server, check=stop_once_asked).text("Be brief.", "Hello")
    with pytest.raises(OverBudget, match="REQUEST_SECONDS"):
        models(server, request_seconds=0.1).text("Be brief.", "Hello")


def test_anthropic_is_asked_to_cache_and_ollama_to_keep_the_whole_prompt(serve, models):
    anthropic, ollama = serve("anthropic", "Hi."), serve("ollama", "Hi.")
    for server in (anthropic, ollama):
        models(server).chat(OPENING, TOOLS)
    assert anthropic.requests[0].body["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert ollama.requests[0].body["options"]["num_ctx"] == 16_384


def test_langsmith_variables_alone_do_not_turn_tracing_on(serve, models, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    get_env_var.cache_clear()
    models(serve(), model_tracing=True)
    asked_for = tracing_is_enabled()
    models(serve())
    by_default = tracing_is_enabled()
    get_env_var.cache_clear()
    assert (asked_for, by_default) == (True, False)
