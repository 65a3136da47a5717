"""What the pooled handler makes of each sort of response."""

import asyncio

import httpx2
import pytest
from django.http import FileResponse, HttpResponse, StreamingHttpResponse
from django.urls import path

from mehet.serving.handler import PooledHandler

pytestmark = [pytest.mark.usefixtures("committing"), pytest.mark.urls(__name__)]

opened = []


def file(request):
    opened.append(open(__file__, "rb"))  # noqa: SIM115  # The response closes it.
    return FileResponse(opened[-1])


def cookies(request):
    response = HttpResponse()
    response.set_cookie("a", "1")
    response.set_cookie("b", "2")
    return response


urlpatterns = [
    path("file", file),
    path("generator", lambda request: StreamingHttpResponse(str(n) for n in range(3))),
    path("api/v1/proposals", cookies),
]


def get(address):
    async def ask():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(PooledHandler())) as http:
            return await http.get(f"http://localhost{address}")

    return asyncio.run(ask())


def test_a_file_is_sent_whole_before_it_is_closed():
    assert get("/file").text.startswith(f'"""{__doc__}"""')
    assert opened.pop().closed


def test_a_generator_is_sent_whole():
    assert get("/generator").text == "012"


def test_each_cookie_has_a_header_of_its_own():
    assert get("/api/v1/proposals").headers.get_list("Set-Cookie") == ["a=1; Path=/", "b=2; Path=/"]


def test_the_api_passes_through_the_same_middleware_as_the_pages():
    assert "Content-Security-Policy" in get("/api/v1/proposals").headers
