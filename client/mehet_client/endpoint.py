"""Where a client's requests go, and what each of them carries."""

import os
from collections.abc import Mapping
from typing import Any

import httpx2

from mehet_client.retries import Deadline, Steps, exchange
from mehet_client.tracing import current_traceparent
from mehet_client.wire import encoded

API = "/api/v1"


def _setting(given: str | None, name: str) -> str:
    variable = f"MEHET_{name.upper()}"
    if value := (os.environ.get(variable, "") if given is None else given).strip():
        return value
    raise ValueError(f"Pass {name}=, or set {variable}.")


class Endpoint:
    def __init__(
        self,
        http: httpx2.Client | httpx2.AsyncClient,
        url: str | None,
        key: str | None,
        timeout: float,
        retry_for: float,
    ) -> None:
        self._http, self._timeout, self._retry_for = http, timeout, retry_for
        self._url = _setting(url, "url").rstrip("/").removesuffix(API) + API
        self._key = _setting(key, "key")
        if not self._url.lower().startswith(("http://", "https://")):
            raise ValueError("The URL must start with https:// or http://.")
        # The HTTP library would refuse such a key too, but would quote it in its error.
        if not (self._key.isascii() and self._key.isprintable()):
            raise ValueError("The key has characters that no key of Mehet's has.")

    def request(
        self,
        method: str,
        path: str,
        *,
        body: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        held_for: float = 0,
        **parts: Any,
    ) -> httpx2.Request:
        own = {"Authorization": f"Bearer {self._key}", "User-Agent": "mehet-client"}
        if traceparent := current_traceparent():
            own["traceparent"] = traceparent
        if body is not None:
            own["Content-Type"] = "application/json"
            parts["content"] = encoded({name: value for name, value in body.items() if value is not None})
        timeout = httpx2.Timeout(self._timeout, read=self._timeout + held_for)
        return self._http.build_request(
            method, self._url + path, headers={**own, **(headers or {})}, timeout=timeout, **parts
        )

    def call(self, method: str, path: str, **parts: Any) -> Steps[dict[str, Any]]:
        # It is built once, so that a retry sends the same bytes even if the caller has changed its payload since.
        request = self.request(method, path, **parts)
        request.read()
        return exchange(lambda: request, Deadline(self._retry_for))
