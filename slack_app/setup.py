"""What an admin needs in order to make the app in Slack, and to see that it works."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _

from alerts.models import SlackApp, SlackStatus
from approvals.models import AlertChannel
from infra import event_loops
from slack_app import blocks, sender, sockets, web_api
from slack_app.web_api import SlackError
from tenants.models import Tenant


def manifest(tenant: Tenant, *, over_http: bool) -> dict[str, Any]:
    shortcut = {"name": _("Link to Mehet"), "description": _("Lets your clicks on cards count.")}
    interactivity: dict[str, Any] = {"is_enabled": True}
    if over_http:
        interactivity["request_url"] = settings.BASE_URL + reverse("slack_interactions", args=[tenant.slug])
    return {
        "display_information": {"name": "Mehet", "background_color": "#0f7048"},
        "features": {
            "bot_user": {"display_name": "Mehet"},
            "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": True},
            "shortcuts": [shortcut | {"type": "global", "callback_id": "link"}],
        },
        "oauth_config": {"scopes": {"bot": ["chat:write", "im:write", "commands"]}},
        "settings": {"interactivity": interactivity, "socket_mode_enabled": not over_http},
    }


def link_to_create(tenant: Tenant, *, over_http: bool) -> str:
    query = {"new_app": 1, "manifest_json": json.dumps(manifest(tenant, over_http=over_http))}
    return f"https://api.slack.com/apps?{urlencode(query)}"


def explained(error: SlackError) -> str:
    advice = {
        "invalid_auth": _("Slack does not know this token."),
        "not_in_channel": _("Invite the app: type /invite @Mehet in that channel."),
        "channel_not_found": _("Check the channel’s id, and type /invite @Mehet in it."),
        "missing_scope": _("The token lacks a scope. An app-level token needs connections:write."),
    }
    return f"{advice[error.code]} ({error.code})" if error.code in advice else error.code


def post_test(app: SlackApp, row: AlertChannel) -> str:
    """Returns what went wrong, if anything."""
    with translation.override(row.language):
        said = _("Mehet will post its cards here. Link your account, so that your clicks count.")
        shown = blocks.section(said) | {"accessory": blocks.button(_("Link my account"), "link", "link")}
    try:
        web_api.call(app, "chat_postMessage", channel=row.channel, text=said, blocks=[shown])
    except SlackError as error:
        return explained(error)
    return ""


async def _open_and_close(app: SlackApp) -> None:
    await (await sockets.connect(app)).close()


def test(app: SlackApp) -> Iterator[tuple[bool, str]]:
    """Whether each step worked, and a sentence about it."""
    try:
        found = web_api.call(app, "auth_test")
    except SlackError as error:
        yield False, f"{_('Bot token')}: {explained(error)}"
        return
    yield True, _("The bot token works, in the workspace %s.") % str(found.get("team"))
    sender.resume(app)
    SlackStatus.objects.update(trouble="")
    if "app_token" in app.credentials:
        try:
            event_loops.wait_for(_open_and_close(app))
            yield True, _("Socket Mode connects.")
        except Exception as error:
            yield False, f"{_('App-level token')}: {explained(error) if isinstance(error, SlackError) else error}"
    if not (channels := AlertChannel.objects.exclude(channel="")):
        yield False, _("No channel gets cards yet. Add one under Alert channels, with the Slack channel’s id.")
    for row in channels:
        trouble = post_test(app, row)
        yield not trouble, f"{row}: {trouble}" if trouble else _("%s took the message.") % row
