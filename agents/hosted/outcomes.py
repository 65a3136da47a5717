"""A settled proposal as a model gets it. A workflow's expressions get the whole proposal."""

from typing import Any

# The model speaks to the caller, so it gets no supervisor's address, no warning and no link to the supervisors' page.
TOLD = ("id", "state", "line", "payload", "original_payload", "result", "error")
# These give no orders, because a small model repeats them to the caller.
MEANINGS = {
    "executed": "It was approved, and is done.",
    "rejected": "It was rejected. Nothing was done.",
    "expired": "Nobody decided in time. Nothing was done.",
    "withdrawn": "It was withdrawn. Nothing was done.",
    "failed": "It was approved, but it failed and is not done. A supervisor can retry it.",
}
EDITED = "The terms were changed before that, and those in payload count."


def for_a_model(proposal: dict[str, Any]) -> dict[str, Any]:
    told = {name: proposal[name] for name in TOLD if proposal[name] is not None}
    if decisions := [each for each in proposal["decisions"] if each["reason"] and not each["voided"]]:
        told["decisions"] = [{"verdict": each["verdict"], "reason": each["reason"]} for each in decisions]
    meaning = MEANINGS[proposal["state"]]
    return told | {"meaning": f"{meaning} {EDITED}" if proposal["original_payload"] else meaning}
