import secrets

from django import template
from django.utils.html import format_html

register = template.Library()


@register.simple_tag
def once_field() -> str:
    """For `infra.once`."""
    return format_html('<input type="hidden" name="_once" value="{}">', secrets.token_urlsafe(32))
