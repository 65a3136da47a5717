from django import template
from django.utils.html import format_html

from formats import hidden_text
from formats.messages import translated
from pages.listings import Listing
from pages.queue.card import Card
from pages.queue.chips import chips_of
from pages.queue.row import marked_up, row_of

register = template.Library()


@register.filter
def revealed(value: object) -> str:
    return hidden_text.revealed(str(value))


@register.simple_tag(takes_context=True)
def decision_fields(context: template.Context, card: Card) -> str:
    fields = """<input type="hidden" name="csrfmiddlewaretoken" value="{}">\
<input type="hidden" name="version" value="{}"><input type="hidden" name="_shown_at" value="{}">"""
    return format_html(fields, context["csrf_token"], card.proposal.version, card.shown_at)


register.filter("translated", translated)
register.filter("chips", chips_of)
register.filter("position_of", Listing.position_of)
register.filter("marked_up", marked_up)
register.simple_tag(row_of)
