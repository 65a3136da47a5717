"""What a person would read in a response."""

import html
import re

HTMX = {"HX-Request": "true"}


def ids_in(response):
    return re.findall(r'data-proposal="([^"]+)"', response.text)


def words_in(response):
    spaced = response.text.replace("</dt>", " ")
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", spaced)).split())


def link_in(response, label):
    found = re.search(rf'href="([^"]*)"[^>]*>{label}</a>', response.text)
    return found and html.unescape(found[1])


def caught_up(company, query="", headers=None, **ids):
    """What an open list gets when it names the ids of its rows."""
    fields = {name: ",".join(each) for name, each in ids.items()}
    return company.browser().post(f"/t/{company.slug}/{query}", fields, headers=HTMX | (headers or {}))
