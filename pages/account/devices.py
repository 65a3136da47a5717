"""Signs a browser up for Web Push, and off again."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric import ec
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import urlsafe_base64_decode
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from alerts.channels.push import deliver
from alerts.models import Device
from pages.access import member_view
from tenants.audit.audit_log import digest
from tenants.models import Member
from tenants.models.connection import validate_url

SESSION_KEY = "push_devices"  # For each member id, the digest of this browser's endpoint.
MOST_DEVICES = 10
SYSTEMS = ("iPhone", "iPad", "Android", "Windows", "Macintosh", "CrOS", "Linux")


class DeviceForm(forms.Form):
    endpoint = forms.CharField(max_length=2000, validators=[validate_url])
    p256dh = forms.CharField(max_length=200)
    auth = forms.CharField(max_length=100)

    def clean_endpoint(self) -> str:
        """The address guard judges it at each push. Plain HTTP could reach a network that was allowed for an admin."""
        endpoint: str = self.cleaned_data["endpoint"]
        parts = urlsplit(endpoint)
        is_trial = parts.hostname == "127.0.0.1" and not settings.BASE_URL.startswith("https:")
        if parts.scheme != "https" and not is_trial:
            raise forms.ValidationError(_("A push address has to start with https://."))
        return endpoint

    def clean(self) -> None:
        try:
            point, secret = (urlsafe_base64_decode(self.cleaned_data.get(name, "")) for name in ("p256dh", "auth"))
            ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
            if (len(point), len(secret)) != (65, 16):
                raise ValueError
        except ValueError:
            raise forms.ValidationError(_("The browser’s keys are not valid.")) from None
        self.keys = {"public_key": point, "auth_secret": secret}


@require_POST
@member_view
def add(request: HttpRequest, member: Member) -> HttpResponse:
    if not (form := DeviceForm(request.POST)).is_valid():
        said = " ".join(str(error) for errors in form.errors.values() for error in errors)
        return HttpResponse(said, content_type="text/plain; charset=utf-8", status=422)
    endpoint, agent = form.cleaned_data["endpoint"], request.headers.get("User-Agent", "")
    # A browser that changes hands must not go on showing its last user's cards.
    Device.of_all_tenants().filter(endpoint_digest=digest(endpoint)).exclude(member__user=member.user_id).delete()
    own, known = Device.objects.filter(member=member), request.session.get(SESSION_KEY, {})
    own.filter(endpoint_digest=known.get(str(member.pk))).exclude(endpoint_digest=digest(endpoint)).delete()
    values = {"endpoint": endpoint, "name": next((name for name in SYSTEMS if name in agent), "?")}
    values |= form.keys | Device.from_session(request, member)
    own.update_or_create(member=member, endpoint_digest=digest(endpoint), defaults=values)
    own.filter(pk__in=list(own.order_by("-pk").values_list("pk", flat=True)[MOST_DEVICES:])).delete()
    request.session[SESSION_KEY] = known | {str(member.pk): digest(endpoint)}
    request.session[f"{SESSION_KEY}_{member.pk}"] = digest(Device.from_session(request, member))
    return HttpResponse(status=204)


@require_POST
@member_view
def change(request: HttpRequest, member: Member, device_id: int) -> HttpResponse:
    back = reverse("preferences", args=[member.tenant.slug])
    if device := Device.objects.filter(member=member, pk=device_id).first():
        if "test" not in request.POST:
            device.delete()
        elif call_error := deliver(
            device, member.tenant.name, _("Notifications work."), settings.BASE_URL + back, "test"
        ):
            messages.error(request, call_error.message)
        else:
            messages.success(request, _("The notification is on its way."))
    return redirect(back)


def is_signed_up(request: HttpRequest, member: Member) -> bool:
    """Not once the session's standing has changed, since the device then has to be signed up anew."""
    return bool(request.session.get(f"{SESSION_KEY}_{member.pk}") == digest(Device.from_session(request, member)))


def forget_on_sign_out(request: HttpRequest, **kwargs: Any) -> None:
    Device.of_all_tenants().filter(endpoint_digest__in=request.session.get(SESSION_KEY, {}).values()).delete()


@cache
def _script() -> str:
    return Path(str(finders.find("mehet/service_worker.js"))).read_text()


@require_safe
@never_cache
def service_worker(request: HttpRequest) -> HttpResponse:
    """It is served from the root, since a worker's scope is the folder that it comes from."""
    return HttpResponse(_script(), content_type="text/javascript; charset=utf-8")
