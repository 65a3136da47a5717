"""Mail about accounts. It is stored first, and sent by a pool of its own, so a dead server delays nothing else."""

import logging
import smtplib
import ssl

from django.core.mail import EmailMessage

from infra import encryption
from infra.db.connections import release_database
from infra.jobs.enqueue import enqueue
from infra.jobs.lease import Lease, back_off, due
from tenants.invitations import invitation
from tenants.models import Mail, Member

logger = logging.getLogger(__name__)

SEND = "tenants.send_mail"
# Each delay is also that attempt's lease. No retry follows the last.
BACK_OFF_SECONDS = (60, 60, 300, 900, 3600, 6 * 3600, 16 * 3600, 60)


def _store(**values: object) -> None:
    enqueue(SEND, Mail.objects.create(**values).pk, queue="mail")


def send_later(to: str, subject: str, body: str) -> None:
    _store(encrypted_message=encryption.encrypt({"to": to, "subject": subject, "body": body}))


def invite(member: Member) -> None:
    Mail.objects.filter(invited=member, due_at=None).delete()
    _store(invited=member)


def dispatch_due() -> None:
    for pk in due(Mail.objects.all()).values_list("pk", flat=True)[:8]:
        enqueue(SEND, pk, queue="mail")


def send_now(to: str, subject: str, body: str) -> None:
    """Raises OSError. It is plain text, in which nobody's words can be markup."""
    release_database()
    EmailMessage(" ".join(subject.split()), body, to=[to], headers={"Auto-Submitted": "auto-generated"}).send()


def is_permanent(error: Exception) -> bool:
    """Says whether sending the same message again cannot help until a person changes something."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 for code, _reply in error.recipients.values())
    if isinstance(error, smtplib.SMTPResponseException):
        return error.smtp_code >= 500
    return isinstance(error, smtplib.SMTPNotSupportedError | ssl.SSLCertVerificationError)


def _give_up(mail: Mail, cause: object) -> None:
    """An invitation stays, so that the list of members can show that it did not arrive."""
    logger.error("Mail %s was given up: %s", mail.pk, cause)
    stored = Mail.objects.filter(pk=mail.pk)
    if mail.invited:
        stored.update(due_at=None)
    else:
        stored.delete()


def deliver(mail_id: int) -> None:
    stored = Mail.objects.filter(pk=mail_id)
    if (mail := due(stored).select_related("invited__user", "invited__tenant").first()) is None:
        return
    if (delay := back_off(BACK_OFF_SECONDS, mail.attempts)) is None:
        _give_up(mail, "Every attempt failed.")
        return
    if not Lease(mail).take(delay, attempts=mail.attempts + 1):
        return
    try:
        send_now(**invitation(mail.invited) if mail.invited else encryption.decrypt(mail.encrypted_message))
    except (OSError, encryption.Unreadable) as error:
        if is_permanent(error):
            _give_up(mail, error)
        else:
            logger.warning("Mail %s could not be sent yet: %s", mail_id, error)
    else:
        stored.delete()
