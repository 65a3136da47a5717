"""A real SMTP server on loopback."""

import email
import email.policy
import re
from contextlib import contextmanager

from aiosmtpd.controller import Controller

from tests.support.live import free_port


class Mailbox:
    def __init__(self):
        self.messages, self.is_down, self.port = [], False, free_port()
        self.refusals = {}  # The reply to give, by SMTP command.

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get("RCPT", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.is_down:
            return "451 Try again later"
        if "DATA" in self.refusals:
            return self.refusals["DATA"]
        self.messages.append(
            (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
        )
        return "250 OK"

    def of(self, who):
        return [message for recipients, message in self.messages if f"{who}@example.com" in recipients]

    @contextmanager
    def serving(self, **options):
        controller = Controller(self, hostname="127.0.0.1", port=self.port, server_hostname="localhost", **options)
        controller.start()
        try:
            yield self
        finally:
            controller.stop()


def links_in(message):
    return re.findall(r"https?://\S+", message.get_content())
