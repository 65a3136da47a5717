from typing import Any

from django import template

from alerts import web_push
from pages.account.devices import is_signed_up

register = template.Library()


@register.inclusion_tag("pages/parts/push.html", takes_context=True)
def push_settings(context: Any) -> dict[str, Any]:
    member, request = context["member"], context["request"]
    is_known = is_signed_up(request, member)
    return {"member": member, "key": web_push.public_key(), "is_known": is_known, "csrf_token": context["csrf_token"]}
