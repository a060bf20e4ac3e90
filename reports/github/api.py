"""GitHub's REST transport: authentication, paging, rate limits and passing faults."""

import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from typing import Any

import requests

from kernelgauge.reports.github.errors import ApiError

ATTEMPTS = 5
LONGEST_WAIT_S = 600  # in all, for one request; the jobs' own timeouts are longer
MOST_PAGES = 100
TIMEOUT_S = 30


class Api:
    def __init__(self, url: str, token: str) -> None:
        self._url = url.rstrip("/")
        self._headers = {
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {token}",
            "User-Agent": "kernelgauge",
            "X-GitHub-Api-Version": "2022-11-28",
        }

    def call(
        self,
        method: str,
        path: str,
        body: Mapping[str, str] | None = None,
        *,
        repeatable: bool = True,
    ) -> Any:
        """The decoded reply. After a server fault or a lost connection the request may have
        taken effect, so it is sent again only if it is `repeatable`."""
        return _decode(self._send(method, self._url + path, body, repeatable))

    def items(self, path: str) -> Iterator[Any]:
        """Every entry of a paged list, fetched as it is needed."""
        url = f"{self._url}{path}?per_page=100"
        for _ in range(MOST_PAGES):
            response = self._send("GET", url, None, repeatable=True)
            yield from _decode(response)
            if "next" not in response.links:
                return
            url = response.links["next"]["url"]
            if not url.startswith(self._url + "/"):
                raise ApiError(f"the next page of {path} is outside {self._url}: {url}")
        raise ApiError(f"{path} has more than {MOST_PAGES} pages")

    def _send(
        self, method: str, url: str, body: Mapping[str, str] | None, repeatable: bool
    ) -> requests.Response:
        waited = 0.0
        for attempt in range(ATTEMPTS):
            fault_wait = 2.0**attempt if repeatable else None
            try:
                response = requests.request(
                    method, url, json=body, headers=self._headers, timeout=TIMEOUT_S
                )
            except requests.RequestException as error:
                status, cause, wait = None, f"no answer ({error})", fault_wait
            else:
                if response.ok:
                    return response
                status = response.status_code
                cause = f"{status} {response.text[:300]}"
                server_fault = status >= HTTPStatus.INTERNAL_SERVER_ERROR
                wait = fault_wait if server_fault else _rate_limit_wait(response, attempt)
            if wait is None:
                break
            waited += wait
            if attempt == ATTEMPTS - 1 or waited > LONGEST_WAIT_S:
                cause += f"; gave up at attempt {attempt + 1}, try again in {wait:.0f} s"
                break
            time.sleep(wait)
        raise ApiError(f"{method} {url}: {cause}", status)


def _rate_limit_wait(response: requests.Response, attempt: int) -> float | None:
    """Seconds to wait, by GitHub's rules in their order, or None if this is no rate limit."""
    if response.status_code not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
        return None
    retry_after = response.headers.get("retry-after", "")
    if retry_after.isdecimal():
        return float(retry_after)
    reset = response.headers.get("x-ratelimit-reset", "")
    if response.headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(float(reset) - time.time(), 0) + 1
    if response.status_code == HTTPStatus.FORBIDDEN and "rate limit" not in response.text.lower():
        return None  # a missing permission, which waiting will not bring
    return 60 * 2.0**attempt


def _decode(response: requests.Response) -> Any:
    try:
        return response.json() if response.content else None
    except ValueError:
        raise ApiError(f"{response.url} did not answer in JSON") from None
