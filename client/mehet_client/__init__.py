"""Proposes actions to Mehet, and learns what a person decided and what came of it."""

from mehet_client.callbacks import Callback, verify_callback
from mehet_client.clients import AsyncMehet, Mehet
from mehet_client.errors import (
    ApiError,
    BadSignature,
    Conflict,
    Edited,
    Forbidden,
    Invalid,
    MehetError,
    NotExecuted,
    NotFound,
    OutcomeError,
    OutcomeUnknown,
    RateLimited,
    StillOpen,
    TooLarge,
    Unauthorized,
    Unavailable,
)
from mehet_client.proposal import Proposal, State
from mehet_client.records import Attachment, Change, Decision, Kind, Notice, Preview, Question

__all__ = [
    "ApiError",
    "AsyncMehet",
    "Attachment",
    "BadSignature",
    "Callback",
    "Change",
    "Conflict",
    "Decision",
    "Edited",
    "Forbidden",
    "Invalid",
    "Kind",
    "Mehet",
    "MehetError",
    "NotExecuted",
    "NotFound",
    "Notice",
    "OutcomeError",
    "OutcomeUnknown",
    "Preview",
    "Proposal",
    "Question",
    "RateLimited",
    "State",
    "StillOpen",
    "TooLarge",
    "Unauthorized",
    "Unavailable",
    "verify_callback",
]
