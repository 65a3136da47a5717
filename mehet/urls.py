from allauth.socialaccount.providers.openid_connect import views as openid_connect
from django.contrib import admin
from django.urls import include, path, re_path
from django.views.defaults import page_not_found
from django.views.generic import RedirectView
from django.views.i18n import set_language

from agents.api import otlp
from agents.api.root import api
from mehet.restore import release_page
from pages.account import devices
from pages.account.home import answer, home

urlpatterns = [
    path("", home, name="home"),
    path("invitations/<int:member_id>", answer, name="answer_invitation"),
    path("service-worker.js", devices.service_worker, name="service_worker"),
    path("t/<slug:slug>/", include("pages.urls")),
    path("t/<slug:slug>/slack/", include("slack_app.urls")),
    path("api/v1/", api.urls),
    path(otlp.PATH.removeprefix("/"), otlp.receive, name="otlp"),
    # Memberships follow the e-mail address, so nobody may give their account another one.
    re_path(r"^accounts/(?:email|confirm-email)/", page_not_found, {"exception": None}),
    path("accounts/", include("allauth.account.urls")),
    path("accounts/2fa/", include("allauth.mfa.urls")),
    path("accounts/oidc/<slug:provider_id>/login/", openid_connect.login, name="openid_connect_login"),
    path("accounts/oidc/<slug:provider_id>/login/callback/", openid_connect.callback, name="openid_connect_callback"),
    path(
        "accounts/oidc/cancelled/",
        RedirectView.as_view(pattern_name="account_login"),
        name="socialaccount_login_cancelled",
    ),
    path("language", set_language, name="set_language"),
    path("admin/restored/", admin.site.admin_view(release_page.page), name="restored"),
    path("admin/", admin.site.urls),
]

handler404 = "mehet.errors.not_found"
handler500 = "mehet.errors.server_error"
