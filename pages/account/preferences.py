from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import translation
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods

from approvals.models import Subscription, Topic
from approvals.tenant_config import config_of
from pages.access import member_view
from pages.frame import frame
from tenants.models import Member, User


class PreferencesForm(forms.Form):
    language = forms.ChoiceField(
        label=_("Language"), required=False, choices=[("", _("The browser's")), *settings.LANGUAGES]
    )
    topics = forms.MultipleChoiceField(
        label=_("E-mail me about"), required=False, choices=Topic, widget=forms.CheckboxSelectMultiple
    )
    uses_shortcuts = forms.BooleanField(label=_("Single-key shortcuts"), required=False)


@require_http_methods(["GET", "HEAD", "POST"])
@member_view
def page(request: HttpRequest, member: Member) -> HttpResponse:
    subscription = Subscription.objects.filter(member=member).first() or Subscription()
    initial = {
        "language": member.user.language,
        "uses_shortcuts": member.user.uses_shortcuts,
        "topics": subscription.topics,
    }
    form = PreferencesForm(request.POST if request.method == "POST" else None, initial=initial)
    if not member.is_supervisor:
        del form.fields["topics"]
    if form.is_valid():
        chosen = form.cleaned_data
        User.objects.filter(pk=member.user_id).update(
            language=chosen["language"], uses_shortcuts=chosen["uses_shortcuts"]
        )
        if member.is_supervisor:
            # A member has a subscription for each personal channel, and the choice holds for all of them.
            Subscription.objects.bulk_create(
                [Subscription(tenant=member.tenant, member=member, topics=chosen["topics"])], ignore_conflicts=True
            )
            Subscription.objects.filter(member=member).update(topics=chosen["topics"])
        with translation.override(chosen["language"] or translation.get_language_from_request(request)):
            messages.success(request, translation.gettext("Your choices are saved."))
        return redirect("preferences", member.tenant.slug)
    context = frame(member, config_of(member.tenant)) | {"form": form, "sends_mail": settings.SENDS_MAIL}
    return render(request, "pages/account/preferences.html", context, status=422 if form.errors else 200)
