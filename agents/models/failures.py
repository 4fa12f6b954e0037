"""Why work with a model ends early. None of these is for the model to repair, so tools let them through."""

from core.errors import KubehandError


class Halt(KubehandError):
    """The turn ends here, with whatever has been found so far."""


class Stopped(Halt):
    """A person said stop."""


class OverBudget(Halt):
    pass


class ModelFailure(Halt):
    """The provider failed, or its model gave nothing usable."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # `None`: the same request would fail again


class TooLong(ModelFailure):
    """The request does not fit the model's context."""


class NoToolCalling(ModelFailure):
    pass


class Declined(ModelFailure):
    """The model, or its provider's content filter, would not answer."""
