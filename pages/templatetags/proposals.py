from django import template

from formats import hidden_text
from formats.messages import translated
from pages.listings import Listing
from pages.queue.chips import chips_of

register = template.Library()


@register.filter
def revealed(value: object) -> str:
    return hidden_text.revealed(str(value))


register.filter("translated", translated)
register.filter("chips", chips_of)
register.filter("position_of", Listing.position_of)
