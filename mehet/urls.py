from django.contrib import admin
from django.urls import include, path
from django.views.i18n import set_language

from agents.api import otlp
from agents.api.root import api
from mehet.privacy import customer_page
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
    path("accounts/", include("tenants.signin.urls")),
    path("language", set_language, name="set_language"),
    path("admin/restored/", admin.site.admin_view(release_page.page), name="restored"),
    path("admin/customers/", admin.site.admin_view(customer_page.page), name="customers"),
    path("admin/", admin.site.urls),
]

handler404 = "mehet.errors.not_found"
handler500 = "mehet.errors.server_error"
