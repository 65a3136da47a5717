from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone, translation
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from alerts.models import AlertPreferences, Device, SlackApp, SlackLink, SlackMessage
from alerts.schedule import QUIET
from approvals.models import Subscription, Topic
from approvals.tenant_config import config_of
from pages.access import member_view
from pages.account.devices import SESSION_KEY
from pages.frame import frame
from tenants.models import Member, User

OF_ALERTS = ("quiet_from", "quiet_until", "shows_details")


def _time_field(label: Any) -> forms.TimeField:
    return forms.TimeField(label=label, required=False, widget=forms.TimeInput({"type": "time"}, format="%H:%M"))


class PreferencesForm(forms.Form):
    language = forms.ChoiceField(
        label=_("Language"), required=False, choices=[("", _("The browser's")), *settings.LANGUAGES]
    )
    topics = forms.MultipleChoiceField(
        label=_("Tell me about"), required=False, choices=Topic, widget=forms.CheckboxSelectMultiple
    )
    quiet_from = _time_field(_("From"))
    quiet_until = _time_field(_("Until"))
    shows_details = forms.BooleanField(label=_("Show customers and amounts in push notifications"), required=False)
    wants_cards = forms.BooleanField(label=_("Send me cards as direct messages in Slack"), required=False)
    uses_shortcuts = forms.BooleanField(label=_("Single-key shortcuts"), required=False)

    def clean(self) -> None:
        times = [self.cleaned_data.get(name) for name in ("quiet_from", "quiet_until")]
        if not self.errors and times != [None, None] and (None in times or times[0] == times[1]):
            self.add_error("quiet_until", _("Give two different times, or none."))


def _save_alerts(member: Member, chosen: dict[str, Any]) -> None:
    own: dict[str, Any] = {"tenant": member.tenant, "member": member}
    # A member has a subscription for each personal channel, and the choice holds for all of them.
    Subscription.objects.bulk_create([Subscription(**own)], ignore_conflicts=True)
    Subscription.objects.filter(member=member).update(topics=chosen["topics"])
    AlertPreferences.objects.update_or_create(**own, defaults={name: chosen[name] for name in OF_ALERTS})
    if "wants_cards" in chosen:
        SlackLink.objects.filter(member=member).update(wants_cards=chosen["wants_cards"])
    # What waits for the end of the old quiet hours is judged by the new ones.
    now = timezone.now()
    Subscription.objects.filter(member=member, not_before__gt=now + QUIET).update(not_before=now)
    SlackMessage.objects.filter(member=member, ts="", due_at__gt=now).update(due_at=now)


@require_http_methods(["GET", "HEAD", "POST"])
@member_view
def page(request: HttpRequest, member: Member) -> HttpResponse:
    subscription = Subscription.objects.filter(member=member).first() or Subscription()
    link = SlackLink.objects.filter(member=member).first()
    initial = model_to_dict(member.user, ["language", "uses_shortcuts"]) | model_to_dict(
        AlertPreferences.of(member), OF_ALERTS
    )
    initial |= {"topics": subscription.topics, "wants_cards": link and link.wants_cards}
    form = PreferencesForm(request.POST if request.method == "POST" else None, initial=initial)
    for name in ([] if member.is_supervisor else ["topics", *OF_ALERTS]) + (
        [] if link and member.is_supervisor else ["wants_cards"]
    ):
        del form.fields[name]
    if form.is_valid():
        chosen = form.cleaned_data
        User.objects.filter(pk=member.user_id).update(
            language=chosen["language"], uses_shortcuts=chosen["uses_shortcuts"]
        )
        if member.is_supervisor:
            _save_alerts(member, chosen)
        with translation.override(chosen["language"] or translation.get_language_from_request(request)):
            messages.success(request, translation.gettext("Your choices are saved."))
        return redirect("preferences", member.tenant.slug)
    devices = Device.objects.filter(member=member).select_related("member__user").order_by("pk")
    context = frame(member, config_of(member.tenant)) | {
        "form": form,
        "sends_mail": settings.SENDS_MAIL,
        "devices": [each for each in devices if each.stands(member.tenant)],
        "this_device": request.session.get(SESSION_KEY, {}).get(str(member.pk)),
        "has_slack": SlackApp.objects.exists(),
        "link": link,
        "link_stands": link and link.stands(member.tenant),
    }
    return render(request, "pages/account/preferences.html", context, status=422 if form.errors else 200)
