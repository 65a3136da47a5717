from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _

from tenants.models import Member


def invitation(member: Member) -> dict[str, str]:
    """For a new account, the link is allauth's for setting a password, and so works once."""
    user, tenant = member.user, member.tenant
    with translation.override(user.language or tenant.language):
        if user.confined_to_id not in (None, tenant.pk):
            step, path = _("Ask whoever runs Mehet to let your account join a second tenant. Then sign in:"), "/"
        elif user.has_usable_password():
            step, path = (
                _("Sign in with the account that you have:"),
                "/" if member.is_invited else tenant.get_absolute_url(),
            )
        else:
            key = {"uidb36": user_pk_to_url_str(user), "key": default_token_generator.make_token(user)}
            step = _("Choose your password within three days:")
            path = reverse("account_reset_password_from_key", kwargs=key)
        subject = _("You are invited to %s on Mehet") % tenant.name
        about = _("Mehet is where your team approves what its AI agents propose.")
    return {
        "to": user.email,
        "subject": subject,
        "body": f"{subject}.\n\n{about}\n\n{step}\n{settings.BASE_URL}{path}\n",
    }
