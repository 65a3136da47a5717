"""Chromium has no push service here, so the test hands the service worker its message."""

import json
import shutil

import pytest

from tests.support.live import until


@pytest.fixture
def whole_chromium(chromium):
    """The headless shell shows no notifications."""
    arguments = ["--disable-background-networking"]
    with chromium.browser_type.launch(executable_path=shutil.which("chromium"), args=arguments) as browser:
        yield browser


def test_it_can_be_installed_and_its_worker_shows_a_push(shop, whole_chromium, visit):
    page = visit(shop.url, browser=whole_chromium)
    page.context.grant_permissions(["notifications"])
    devtools, workers = page.context.new_cdp_session(page), []
    manifest = devtools.send("Page.getAppManifest")
    assert (manifest["errors"], json.loads(manifest["data"])["display"]) == ([], "standalone")
    devtools.on("ServiceWorker.workerRegistrationUpdated", lambda event: workers.extend(event["registrations"]))
    devtools.send("ServiceWorker.enable")
    page.evaluate("async () => void await navigator.serviceWorker.register('/service-worker.js')")
    page.evaluate("async () => void await navigator.serviceWorker.ready")
    worker = until(lambda: page.evaluate("1") and workers)[0]
    sent = {"title": "Shop: 1 new proposal", "body": "", "navigate": shop.url, "tag": "shop"}
    message = {"registrationId": worker["registrationId"], "data": json.dumps({"notification": sent})}
    devtools.send("ServiceWorker.deliverPushMessage", message | {"origin": worker["scopeURL"]})
    shown = """async () => (await (await navigator.serviceWorker.ready).getNotifications())
        .map((each) => [each.title, each.data, each.actions])"""
    assert until(lambda: page.evaluate(shown)) == [[sent["title"], shop.url, []]]
