"""Runs untrusted Python in pydantic-monty: a separate interpreter, in its own process, with no files or network.

Only JSON text crosses the boundary, through one function. The process lives as long as the `with` block, so a worker
that forks never holds one.
"""

import ast
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from core.errors import KubehandError
from core.wording import shorten

if TYPE_CHECKING:
    from pydantic_monty import Monty, MontyRuntimeError, MontySession

MAX_SECONDS = 10.0  # of computing; waiting for the cluster is counted in `host_calls`
MAX_MEMORY = 512 * 2**20  # parsed objects take about eight times the size of their JSON
MAX_HOST_CALLS = 20_000
MAX_OUTPUT = 1_000_000  # characters of JSON: of the result, and of any one message to the host
MAX_ERROR_LENGTH = 1_500

_SOURCE_FILE = "<python-input-1>"  # what monty calls the second thing that a session is fed


class Fault(KubehandError):
    """The code is to blame, rather than the cluster or the person. The code can choose part of the message."""

    def __init__(self, message: str) -> None:
        super().__init__(
            shorten(
                "".join(each if each.isprintable() or each == "\n" else " " for each in message[:9_000]),
                MAX_ERROR_LENGTH,
            )
        )


@cache
def _library() -> str:
    return Path(__file__).with_name("api.py").read_text()


@cache
def stubs() -> str:
    """Return the public functions of `api.py`, without their bodies."""
    lines = ["from typing import Any as Any, Literal as Literal", "Obj = dict[str, Any]", "Row = dict[str, Any]"]
    for node in ast.parse(_library()).body:
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_"):
            summary = " ".join((ast.get_docstring(node) or "").split())
            body = f'\n    """{summary}"""' if summary else " ..."
            lines.append(
                f"def {node.name}({ast.unparse(node.args)}) -> {ast.unparse(node.returns or ast.Constant(None))}:{body}"
            )
    return "\n".join(lines)


class TooWide(Fault):
    """A size limit was reached, which sound code can do on a large cluster."""


class Sandbox:
    def __init__(self, pool: "Monty") -> None:
        self._pool = pool

    def type_check(self, source: str) -> None:
        from pydantic_monty import MontyRuntimeError

        checking = {"type_check": True, "type_check_stubs": stubs(), "type_check_format": "concise"}
        with self._session(1.0, None, **checking) as session:
            try:
                session.feed_run(source, print_callback=_discard)
            except MontyRuntimeError:
                return  # it got past the check; a run, which has the API, says whether this is a fault

    def run(
        self,
        source: str,
        arguments: Mapping[str, object],
        host: Callable[[str], str],
        now: datetime | None = None,
        seconds: float | None = None,
    ) -> Any:
        """Return the result of the code's `run`. An error in `host` ends the run, even if the code catches it."""
        stopped: list[BaseException] = []

        def guarded(message: object) -> str:
            try:
                if not stopped:
                    return host(_text(message, "A call to the API"))
            except BaseException as error:  # a job's time-out too, which the sandbox would swallow
                stopped.append(error)
            raise RuntimeError("This run has been stopped.")

        try:
            with self._session(seconds or MAX_SECONDS, now) as session:
                session.feed_run(_library())
                whole = f"{source}\n\n_json.dumps(run(**_arguments))"
                inputs = {"_arguments": dict(arguments)}
                result = session.feed_run(
                    whole, inputs=inputs, external_lookup={"_call_host": guarded}, print_callback=_discard
                )
        except Fault:
            if not stopped:
                raise
        if stopped:
            raise stopped[0]
        try:
            return orjson.loads(_text(result, "The result"))
        except orjson.JSONDecodeError:
            raise Fault("The result is not plain JSON: it holds NaN, infinity or too deep a nesting.") from None

    @contextmanager
    def _session(self, seconds: float, now: datetime | None, **options: Any) -> Iterator["MontySession"]:
        import pydantic_monty as monty

        try:
            with self._pool.checkout(
                script_name="tool.py",
                limits={
                    "max_feed_duration_secs": seconds,
                    "max_memory": MAX_MEMORY,
                    "max_suspensions": MAX_HOST_CALLS,
                    "max_recursion_depth": 200,
                },
                os_policy={"datetime": now or "system", "sleep": "zero", "random_start": {"seed": 0}},
                **options,
            ) as session:
                yield session
        except monty.MontyTypingError as error:
            raise Fault(f"The type check failed:\n{error.display().strip()}") from None
        except monty.MontyRuntimeError as error:
            raise Fault(_described(error, seconds)) from None
        except monty.MontyCrashedError as error:
            raise Fault(_too_slow(seconds) if error.timed_out else "It crashed the sandbox.") from None
        except monty.MontyError as error:
            raise Fault(f"It cannot be run: {error}") from None


@contextmanager
def open_sandbox() -> Iterator[Sandbox]:
    from pydantic_monty import Monty

    # By the processor's clock where there is one, so that a busy machine does not get a good tool disabled.
    with Monty(
        max_processes=1,
        request_timeout=6 * MAX_SECONDS,
        execution_clock="cpu" if sys.platform == "linux" else "wall",
    ) as pool:
        yield Sandbox(pool)


def _discard(*_: str) -> None:
    """Drop what the code prints, which would otherwise reach the worker's log."""


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise Fault(f"{what} is not JSON.")
    if len(value) > MAX_OUTPUT:
        raise TooWide(f"{what} is longer than {MAX_OUTPUT:,} characters.")
    return value


def _described(error: "MontyRuntimeError", seconds: float) -> str:
    message = error.display("type-msg")
    if message.startswith("TimeoutError"):
        return _too_slow(seconds)
    if message.startswith("MemoryError"):
        return f"It was stopped for needing more than {MAX_MEMORY // 2**20} MiB of memory."
    own = [frame for frame in error.traceback() if frame.filename == _SOURCE_FILE and frame.function_name != "<module>"]
    where = f" (line {own[-1].line}: {shorten((own[-1].source_line or '').strip(), 160)})" if own else ""
    return f"It raised {shorten(' '.join(message[:2_000].split()), 300)}{where}"


def _too_slow(seconds: float) -> str:
    return f"It was stopped after {seconds:g} s of computing."
