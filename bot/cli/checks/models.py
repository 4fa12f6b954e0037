"""Whether each configured model answers, and can be given a tool."""

from collections.abc import Iterator

from bot.cli.checks.report import Report
from core.settings import Settings

_TIMEOUT = 60  # seconds: a local server may first have to load the model
_PROMPT = "This is a connection test. Reply with the word ready."
_TOOL = {
    "type": "function",
    "function": {"name": "ready", "description": "Say ready.", "parameters": {"type": "object", "properties": {}}},
}


def check_models(settings: Settings) -> Iterator[Report]:
    if not settings.model:
        yield Report("skip", "model", "None is set. Commands, diagnosis and approvals need none (docs/models.md).")
        return
    # LangChain takes seconds to import.
    from agents.models.failures import ModelFailure, NoToolCalling
    from agents.models.providers import choose, connect, failure_of

    for role in ("model", "fallback_model", "second_model"):
        subject, variable = role.replace("_", " "), f"KUBEHAND_{role.upper()}"
        try:
            if not (choice := choose(settings, role)):
                continue
            client = connect(choice, min(settings.model_timeout, _TIMEOUT))
            try:
                (client if settings.model_tools == "schema" else client.bind_tools([_TOOL])).invoke(_PROMPT)
            except Exception as error:  # the providers' errors share no base class
                raise failure_of(error, choice) from None
            yield Report("ok", subject, f"{choice} answers.")
        except ModelFailure as failure:
            if isinstance(failure, NoToolCalling) and settings.model_tools == "auto":
                yield Report("ok", subject, f"{choice} cannot call tools, so it will be held to a JSON schema.")
            else:
                remedy = f"Check {variable}, {variable}_URL and the provider's key (docs/models.md)."
                yield Report("FAIL", subject, str(failure), remedy)
