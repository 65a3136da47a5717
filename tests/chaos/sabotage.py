"""Runs a `mehet` command with one safeguard broken, to show that the crash test notices."""

import os
import sys
import uuid
from dataclasses import replace


def break_key():
    """Every attempt carries a new key."""
    from connectors.webhook import WebhookConnector

    send = WebhookConnector.send
    WebhookConnector.send = lambda self, transport, call: send(self, transport, replace(call, key=str(uuid.uuid4())))


def break_claim():
    """A lease keeps no other worker out. Each message also comes twice, which alone would be harmless."""
    from approvals import lifecycle
    from approvals.jobs import dispatch
    from approvals.models import Proposal
    from connectors.base import Call

    claim = lifecycle.claim

    def shared_claim(config, proposal_id, held=None):
        if won := claim(config, proposal_id, held):
            dispatch(config.tenant.pk, won.connection.pk, proposal_id)
            return won
        row = Proposal.objects.filter(pk=proposal_id, lease__isnull=False).first()
        return row and lifecycle.Claim(row.pk, config.kind_of(row), Call(**row.call["request"]), row.lease, row.run_at)

    lifecycle.claim = shared_claim


WAYS = {"key": break_key, "claim": break_claim}

if __name__ == "__main__":
    import django
    from django.core.management import execute_from_command_line

    os.environ["DJANGO_SETTINGS_MODULE"] = "mehet.settings"
    django.setup()
    WAYS[sys.argv[1]]()
    execute_from_command_line(["mehet", *sys.argv[2:]])
