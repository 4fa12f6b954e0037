"""From settings to a LangChain client, and from each provider's errors to ours."""

import importlib
import os
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from langchain.chat_models import init_chat_model
from langchain_core.exceptions import ContextOverflowError, ModelRefusalError
from langchain_core.language_models import BaseChatModel

from agents.models.failures import Declined, ModelFailure, NoToolCalling, TooLong
from agents.models.warming import trusted_certificates
from core.settings import Settings
from core.wording import shorten

Role = Literal["model", "fallback_model", "second_model"]

HOSTED_CONTEXT = 100_000
OLLAMA_CONTEXT = 16_384  # Ollama's own default is smaller, and it drops the start of a longer prompt without a word
MAX_ANSWER_TOKENS = 8_192

_AZURE_API = "2024-10-21"
_KEYS = {"openai": "OPENAI_API_KEY", "azure_openai": "AZURE_OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
# Ollama, vLLM, llama.cpp and OpenRouter, in that order.
_NO_TOOLS = re.compile(r"(?i)does not support tools|enable-auto-tool-choice|requires --jinja|support tool use")
_TOO_LONG = re.compile(r"(?i)context (length|size|window)|prompt is too long|too many tokens")


@dataclass(frozen=True)
class Choice:
    """One configured model."""

    role: Role
    provider: str
    name: str
    url: str | None = field(repr=False)
    key: str | None = field(repr=False)
    context: int

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def setting(self) -> str:
        return f"KUBEHAND_{self.role.upper()}"


def choose(settings: Settings, role: Role) -> Choice | None:
    """Return the model that the settings give that role, or `None`."""
    if not (given := getattr(settings, role)):
        return None
    provider, _, name = given.partition(":")
    if not name:
        raise ModelFailure(f"KUBEHAND_{role.upper()} should be provider:name, such as ollama:qwen3 or openai:gpt-5.")
    key = getattr(settings, f"{role}_key")
    context = settings.model_context or (OLLAMA_CONTEXT if provider == "ollama" else HOSTED_CONTEXT)
    return Choice(role, provider, name, getattr(settings, f"{role}_url"), key and key.get_secret_value(), context)


def connect(choice: Choice, timeout: float) -> BaseChatModel:
    """Return a client for the model, or raise a `ModelFailure` that names what is missing."""
    options = _options(choice, timeout)
    try:
        client: BaseChatModel = init_chat_model(choice.name, model_provider=choice.provider, **options)
    except ImportError as error:
        package = re.search(r"pip install ([\w-]+)", str(error))
        needs = package[1] if package else "its LangChain package"
        raise ModelFailure(f"The provider {choice.provider} needs {needs}; install it beside Kubehand.") from None
    except Exception as error:  # each integration has its own way of missing a setting
        if "Unsupported provider" in str(error):
            known = "openai, azure_openai, anthropic, ollama or another that LangChain supports"
            raise ModelFailure(f"{choice.setting} names the provider {choice.provider}; use {known}.") from None
        raise ModelFailure(f"Cannot set up {choice.name}: {_summary(error, choice)}.") from None
    return client


def _options(choice: Choice, timeout: float) -> dict[str, Any]:
    if choice.provider == "ollama":
        headers = {"Authorization": f"Bearer {choice.key}"} if choice.key else {}
        transport = {"timeout": timeout, "headers": headers, "verify": trusted_certificates()}
        sizes = {"num_ctx": choice.context, "num_predict": choice.context // 8}
        return {"base_url": choice.url, "client_kwargs": transport, **sizes}
    options: dict[str, Any] = {"base_url": choice.url, "api_key": choice.key}
    if variable := _KEYS.get(choice.provider):
        options |= {"timeout": timeout, "max_retries": 0, "api_key": choice.key or os.environ.get(variable)}
        sdk = importlib.import_module(choice.provider.removeprefix("azure_"))
        options["http_client"] = sdk.DefaultHttpxClient(verify=trusted_certificates())
        options["http_async_client"] = sdk.DefaultAsyncHttpxClient(verify=trusted_certificates())
    if choice.provider == "azure_openai":  # it may sign in with AZURE_OPENAI_AD_TOKEN instead of a key
        version = os.environ.get("OPENAI_API_VERSION", _AZURE_API)
        options |= {"azure_endpoint": options.pop("base_url"), "azure_deployment": choice.name, "api_version": version}
    elif variable and not options["api_key"]:
        if not choice.url:
            raise ModelFailure(f"{choice.name} needs a key; set {variable} or {choice.setting}_KEY.")
        options["api_key"] = "none"  # a local server wants no key, but the client insists on one
    if choice.provider == "openai" and choice.url:
        options["use_responses_api"] = False  # compatible servers have only chat completions
    if choice.provider == "anthropic":
        options["max_tokens"] = MAX_ANSWER_TOKENS
    return {name: value for name, value in options.items() if value is not None}


def failure_of(error: Exception, choice: Choice) -> ModelFailure:
    """Return our error for a provider's, by status and wording: only some raise LangChain's common errors."""
    name, text, kind = choice.name, str(error), type(error).__name__
    status = getattr(error, "status_code", None) or 0
    if status == 429:
        return ModelFailure(f"The provider of {name} is limiting requests (429); try again soon.", _retry_after(error))
    if _NO_TOOLS.search(text):
        return NoToolCalling(f"{name} cannot call tools; set KUBEHAND_MODEL_TOOLS to auto or schema.")
    if isinstance(error, ContextOverflowError) or status == 413 or _TOO_LONG.search(text):
        return TooLong(f"This is more than {name} can read at once; narrow it, or lower KUBEHAND_MODEL_CONTEXT.")
    if isinstance(error, ModelRefusalError) or "content_filter" in text or "ContentFilter" in kind:
        return declined(choice)
    if status in (401, 403):
        return ModelFailure(f"The provider of {name} refused the key ({status}); an administrator needs to check it.")
    if status == 404:
        return ModelFailure(f"The provider has no model {name} (404); check {choice.setting} and {choice.setting}_URL.")
    if status >= 500:
        return ModelFailure(f"The provider of {name} is failing ({status}).", _retry_after(error))
    if "Timeout" in kind:
        return timed_out(choice)
    if "Connect" in kind or isinstance(error, OSError):
        return ModelFailure(f"I cannot reach the provider of {name}.", 0.2)
    verb = f"rejected the request ({status})" if status > 0 else "sent an answer that I cannot read"
    return ModelFailure(f"The provider of {name} {verb}: {_summary(error, choice)}.")


def timed_out(choice: Choice) -> ModelFailure:
    return ModelFailure(f"{choice.name} did not answer in time (KUBEHAND_MODEL_TIMEOUT).")


def declined(choice: Choice) -> Declined:
    return Declined(f"{choice.name} declined to answer; try other words.")


def _retry_after(error: Exception) -> float:
    headers = getattr(getattr(error, "response", None), "headers", {})
    try:
        return float(headers.get("retry-after", 1))
    except ValueError:  # it may be a date
        return 1


def _summary(error: Exception, choice: Choice) -> str:
    body = getattr(error, "body", None)
    body = body.get("error", body) if isinstance(body, dict) else None
    text = str(body.get("message", body) if isinstance(body, dict) else error)
    text = text.partition("[type=")[0]  # pydantic goes on to quote its input, key and all
    return shorten(" ".join((text.replace(choice.key, "…") if choice.key else text).split()), 200).rstrip(".")
