from django.urls import include, path, re_path

from pages.account import preferences, stand_ins
from pages.exports import views
from pages.queue import attachments, decide, lists, proposal
from pages.reports import insights, usage

urlpatterns = [
    path("", lists.page, {"name": "queue"}, name="queue"),
    path("attention/", lists.page, {"name": "attention"}, name="attention"),
    path("history/", lists.page, {"name": "history"}, name="history"),
    re_path(r"^history\.(?P<ending>csv|xlsx|jsonl)$", views.history, name="export"),
    path("audit.jsonl", views.audit, name="export_audit"),
    path("insights/", insights.page, name="insights"),
    path("usage/", usage.page, name="usage"),
    path("away/", stand_ins.page, name="away"),
    path("away/<int:stand_in_id>/end", stand_ins.end, name="end_stand_in"),
    path("", include("pages.runs.urls")),
    path("preferences/", preferences.page, name="preferences"),
    path("attachments/<uuid:attachment_id>", attachments.serve, name="attachment"),
    path("proposals/<uuid:proposal_id>/", proposal.page, name="proposal"),
    *(
        path(f"proposals/<uuid:proposal_id>/{action}", decide.decide, {"action": action}, name=action)
        for action in decide.ACTIONS
    ),
]
