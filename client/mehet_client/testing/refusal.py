from collections.abc import Mapping

import httpx2


class Refusal(Exception):
    """An error response of the fake server."""

    def __init__(self, status: int, detail: str, errors: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.errors = status, errors or {}

    def response(self) -> httpx2.Response:
        errors = [{"path": path, "message": message} for path, message in self.errors.items()]
        problem = {"status": self.status, "detail": str(self), "errors": errors}
        return httpx2.Response(self.status, json=problem, headers={"Content-Type": "application/problem+json"})


def refuse_any(errors: Mapping[str, str]) -> None:
    if errors:
        raise Refusal(422, " ".join(f"{path}: {message}" for path, message in errors.items()), errors)
