"""Warnings and errors are stored in English, as programs get them. This tells Mehet's own in the reader's language."""

import re

from django.utils.translation import gettext, gettext_noop

from formats import money

# What a sentence calls `rest` is retold in its turn.
SENTENCES = [
    gettext_noop("%(subject)s has another proposal"),
    gettext_noop("Same customer and amount within a day"),
    gettext_noop("One for %(subject)s was rejected before"),
    gettext_noop("An earlier action on this subject may have happened"),
    gettext_noop("No rule covers amounts in %(currency)s"),
    gettext_noop("It names no customer, so their total is not known"),
    gettext_noop("On hold after a restore from a backup, until an admin releases it"),
    gettext_noop("Restored from a backup, so it may have been carried out already"),
    gettext_noop("It was being sent when the backup was made."),
    gettext_noop("Not found in %(name)s"),
    gettext_noop("Not checked: %(name)s was removed"),
    gettext_noop("%(tool)s was removed"),
    gettext_noop("%(tool)s has changed since this was proposed"),
    gettext_noop("The agent may no longer call %(tool)s"),
    gettext_noop("The rule “%(name)s” could not be evaluated"),
    gettext_noop("The check of %(tool)s broke. %(rest)s"),
    gettext_noop("Its answer could not be read."),
    gettext_noop("Not checked: %(name)s is out of reach"),
    gettext_noop("Not checked: %(name)s refused. %(rest)s"),
    gettext_noop("%(name)s does not bear this out"),
    gettext_noop("%(tool)s now carries out %(kind)s, which must be proposed as such"),
    gettext_noop("%(name)s no longer offers %(tool)s"),
    gettext_noop("%(tool)s has changed, and an admin has yet to accept that"),
    gettext_noop("No newer reply"),
    gettext_noop("The customer wrote again at %(time)s"),
    gettext_noop("The ticket is %(status)s already"),
    gettext_noop("Only %(amount)s is refundable"),
    gettext_noop("The payment was in %(currency)s"),
    gettext_noop("Stripe does not have this payment as this customer's"),
    gettext_noop("%(rest)s An earlier attempt may have worked."),
    gettext_noop("It was accepted, and failed later. %(rest)s"),
    gettext_noop("The target answered with a web page, perhaps one for signing in."),
    gettext_noop("The target's answer could not be read."),
    gettext_noop("The target answered %(status)s, but reports a failure: %(said)s"),
    gettext_noop("The target answered %(status)s, but has not finished: %(said)s"),
    gettext_noop("The target answered %(status)s, which the kind does not count as done: %(said)s"),
    gettext_noop("Stripe pays refund %(id)s only once the customer has given their bank details."),
    gettext_noop("The target answered %(status)s: %(said)s"),
    gettext_noop("The target answered %(status)s."),
    gettext_noop("The request was sent, but %(rest)s."),
    gettext_noop("Could not reach the target: %(rest)s."),
    gettext_noop("no answer came within %(seconds)s s"),
    gettext_noop("the reply was cut off or unreadable (%(error)s)"),
    gettext_noop("%(address)s is not a public address. To reach it, add its network to MEHET_ALLOWED_NETWORKS."),
    gettext_noop("The server said: %(said)s"),
    gettext_noop("The MCP exchange failed: %(said)s"),
    gettext_noop("The worker stopped in the middle of the call."),
    gettext_noop("The worker stalled before it sent anything."),
    gettext_noop("The kind's target was changed between two attempts."),
    gettext_noop("An attempt may have worked, and repeating it is no longer safe."),
    gettext_noop("The arguments could not be built. %(said)s"),
    gettext_noop("Stripe reports refund %(id)s as %(status)s: %(said)s."),
    gettext_noop("%(name)s's answer could not be read."),
    gettext_noop("The customer wrote at %(time)s, after the approval."),
    gettext_noop("The ticket is closed, so it takes no reply."),
    gettext_noop("The ticket changed just before the update."),
    gettext_noop("Its tools are: %(tools)s."),
    gettext_noop("It listed its models."),
    gettext_noop("It accepted a signed connection.test message."),
    gettext_noop("It acts as %(name)s."),
    gettext_noop("Its base address answered %(status)s. No operation was tried."),
    gettext_noop("The key can read payments and refunds. Whether it may refund was not tried."),
    gettext_noop("%(amount)s refundable"),
]


def _group(name: re.Match[str]) -> str:
    """An amount or a name is one word, so that an admin's sentence that ends alike is not taken for Mehet's."""
    return f"(?P<{name[1]}>{'[^ ]+' if name[1] in ('amount', 'currency', 'status', 'tool') else '.+?'})"


PATTERNS = {each: re.compile(re.sub(r"%\\\((\w+)\\\)s", _group, re.escape(each)), re.DOTALL) for each in SENTENCES}
LONGEST = 1000


def _translated(text: str) -> str:
    for sentence, pattern in PATTERNS.items():
        if found := pattern.fullmatch(text):
            return gettext(sentence) % {
                name: _translated(value) if name == "rest" else value for name, value in found.groupdict().items()
            }
    return text


def retold(text: str, currency: str = "") -> str:
    """An admin's or another system's words stay as they are."""
    if money.current_locale() == "en" or len(text) > LONGEST:
        return text
    return money.redisplayed(_translated(text), currency)
