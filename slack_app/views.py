"""Where Slack posts its clicks, and the pages on which members link and unlink."""

import json

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from alerts.models import SlackApp, SlackLink
from approvals.tenant_config import config_of
from pages.access import member_view
from pages.frame import frame
from slack_app import interactions, linking
from tenants.models import Member


@csrf_exempt
@require_POST
def receive(request: HttpRequest, slug: str) -> HttpResponse:
    from slack_sdk.signature import SignatureVerifier

    app = SlackApp.of_all_tenants().filter(tenant__slug=slug).select_related("tenant").first()
    secret = app.credentials.get("signing_secret") if app else ""
    if not (app and secret and SignatureVerifier(secret).is_valid_request(request.body, request.headers)):
        return HttpResponse(status=401)
    try:
        sent = json.loads(request.POST.get("payload", "{}"))  # Slack's check of the certificate has none.
    except (ValueError, RecursionError):
        return HttpResponse(status=400)
    return JsonResponse(answer) if (answer := interactions.handle(app, sent)) else HttpResponse()


@require_http_methods(["GET", "HEAD", "POST"])
@member_view
def link(request: HttpRequest, member: Member, token: str) -> HttpResponse:
    app = get_object_or_404(SlackApp.objects.all())
    if request.method == "POST" and (row := linking.link(request, member, app, token)):
        messages.success(request, _("%s is linked to you. Go back to Slack, and click again.") % row)
        return redirect("preferences", member.tenant.slug)
    context = {"slack_user": linking.offered(app, token), "linked": SlackLink.objects.filter(member=member).first()}
    context = frame(member, config_of(member.tenant)) | context
    return render(request, "slack_app/link.html", context, status=200 if context["slack_user"] else 410)


@require_POST
@member_view
def unlink(request: HttpRequest, member: Member) -> HttpResponse:
    if row := SlackLink.objects.filter(member=member).first():
        linking.unlink(row, actor=member)
        messages.success(request, _("%s is no longer linked to you.") % row)
    return redirect("preferences", member.tenant.slug)
