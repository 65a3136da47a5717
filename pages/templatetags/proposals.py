from django import template

from formats import hidden_text
from pages.queue.chips import chips_of
from tenants.retelling import retold

register = template.Library()


@register.filter
def revealed(value: object) -> str:
    return hidden_text.revealed(str(value))


register.filter("retold", retold)
register.filter("chips", chips_of)
