from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from tenants.accounts import answer_invitation, invitations
from tenants.memberships import memberships


@login_required
def home(request: Any) -> HttpResponse:
    tenants = [member.tenant for member in memberships(request.user.pk).order_by("tenant__name")]
    invited = list(invitations(request.user))
    if len(tenants) == 1 and not invited and "choose" not in request.GET:
        return redirect(tenants[0])
    if not tenants and not invited and request.user.is_superuser:
        return redirect("admin:index")
    return render(request, "pages/account/home.html", {"tenants": tenants, "invitations": invited})


@require_POST
@login_required
def answer(request: Any, member_id: int) -> HttpResponse:
    member, accepts = invitations(request.user).filter(pk=member_id).first(), "accept" in request.POST
    if member:
        answer_invitation(member, accepts=accepts)
    return redirect(member.tenant if member and accepts else "home")
