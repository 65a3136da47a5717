"""The mails whose link proves that an address is the reader's."""

from allauth.account.forms import UserTokenForm, default_token_generator
from allauth.account.utils import user_pk_to_url_str
from django.conf import settings
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _

from tenants.models import Member, User


def _link(page: str, user: User) -> str:
    """The key is allauth's for setting a password. Signing in voids it, so it works once."""
    return reverse(page, kwargs={"uidb36": user_pk_to_url_str(user), "key": default_token_generator.make_token(user)})


def account_of_link(uidb36: str, key: str) -> User | None:
    form = UserTokenForm(data={"uidb36": uidb36, "key": key})
    return form.reset_user if form.is_valid() else None


def invitation(member: Member) -> dict[str, str]:
    user, tenant = member.user, member.tenant
    with translation.override(user.language or tenant.language):
        if user.confined_to_id not in (None, tenant.pk):
            step, path = _("Ask whoever runs Mehet to let your account join a second tenant. Then sign in:"), "/"
        elif user.identities.exists() or (user.has_usable_password() and not tenant.require_sso):
            step, path = (
                _("Sign in with the account that you have:"),
                "/" if member.is_invited else tenant.get_absolute_url(),
            )
        elif tenant.require_sso:
            step, path = _("Sign in with your work account within three days:"), _link("link_identity", user)
        else:
            step, path = _("Choose your password within three days:"), _link("account_reset_password_from_key", user)
        subject = _("You are invited to %s on Mehet") % tenant.name
        about = _("Mehet is where your team approves what its AI agents propose.")
    return {
        "to": user.email,
        "subject": subject,
        "body": f"{subject}.\n\n{about}\n\n{step}\n{settings.BASE_URL}{path}\n",
    }


def address_confirmation(user: User) -> dict[str, str]:
    """The link names no identity, so opening one that someone else asked for gives them nothing."""
    with translation.override(user.language or translation.get_language()):
        subject = _("Finish signing in to Mehet")
        step = _("Sign in with your work account within three days:")
        caution = _("Do not pass this link on. If you did not try to sign in, ignore this mail.")
    link = settings.BASE_URL + _link("link_identity", user)
    return {"to": user.email, "subject": subject, "body": f"{step}\n{link}\n\n{caution}\n"}
