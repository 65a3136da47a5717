from django.db import models
from django.utils import timezone

from tenants.models.people import Member


class Mail(models.Model):
    """A message about an account that has yet to be sent, or an invitation that could not be."""

    # An invitation is written when it is sent, by a process that knows the public address.
    invited = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    encrypted_message = models.TextField(blank=True)  # It can hold a link that opens the account.
    due_at = models.DateTimeField(default=timezone.now, null=True, db_index=True)  # It is empty once given up.
    attempts = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"Mail {self.pk}"
