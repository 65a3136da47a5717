from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mehet_client.proposal import Proposal


class MehetError(Exception):
    """The base of this package's errors."""


class ApiError(MehetError):
    """A request did not succeed. `status` is None if no response came."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        errors: Mapping[str, str] | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.errors = dict(errors or {})  # The message for each field, by its path, such as payload.amount.
        self.retry_after = retry_after
        self.may_have_arrived = False  # An attempt lost its reply, so it may have taken effect.
        self.idempotency_key: str | None = None  # Set by `propose`, so that its caller can repeat it safely.


class Unauthorized(ApiError):
    """The key is not valid."""


class Forbidden(ApiError):
    """The kind is not granted, or the agent is suspended."""


class NotFound(ApiError):
    """The agent has no such proposal."""


class Conflict(ApiError):
    """The proposal is in the wrong state."""


class TooLarge(ApiError):
    """The body or the file is over the server's limit."""


class Invalid(ApiError):
    """The input is not valid. `errors` names each field."""


class RateLimited(ApiError):
    """A limit is reached, and `retry_after` is longer than the client may wait."""


class Unavailable(ApiError):
    """The server could not be reached, or kept failing, for as long as the client may retry."""


class BadSignature(MehetError):
    """A callback is not from Mehet, was changed, or is too old."""


class OutcomeError(MehetError):
    """A proposal was not simply executed as it was proposed."""

    def __init__(self, proposal: "Proposal") -> None:
        super().__init__(proposal)
        self.proposal = proposal

    def __str__(self) -> str:
        return self.proposal.summary


class NotExecuted(OutcomeError):
    """The action certainly did not happen."""


class OutcomeUnknown(OutcomeError):
    """The action may have happened. Do not propose it again."""


class StillOpen(OutcomeError):
    """The action may yet happen."""


class Edited(OutcomeError):
    """The action happened, on terms that a supervisor changed."""
