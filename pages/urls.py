from django.urls import include, path, re_path

from pages.account import devices, preferences, stand_ins
from pages.exports import views
from pages.queue import attachments, batch_views, decide, lists, proposal, spot_checks
from pages.reports import insights, reconcile, usage

urlpatterns = [
    path("", lists.page, {"name": "queue"}, name="queue"),
    path("attention/", lists.page, {"name": "attention"}, name="attention"),
    path("history/", lists.page, {"name": "history"}, name="history"),
    re_path(r"^history\.(?P<ending>csv|xlsx|jsonl)$", views.history, name="export"),
    path("audit.jsonl", views.audit, name="export_audit"),
    path("spot-checks/", spot_checks.page, name="spot_checks"),
    path("spot-checks/<int:check_id>", spot_checks.answer, name="answer_spot_check"),
    path("insights/", insights.page, name="insights"),
    path("usage/", usage.page, name="usage"),
    path("reconcile/", reconcile.page, name="reconcile"),
    path("reconcile/<int:reconciliation_id>/", reconcile.result, name="reconciliation"),
    path("reconcile/<int:reconciliation_id>.csv", reconcile.as_csv, name="export_differences"),
    path("away/", stand_ins.page, name="away"),
    path("away/<int:stand_in_id>/end", stand_ins.end, name="end_stand_in"),
    path("", include("pages.runs.urls")),
    path("preferences/", preferences.page, name="preferences"),
    path("devices", devices.add, name="add_device"),
    path("devices/<int:device_id>", devices.change, name="change_device"),
    path("attachments/<uuid:attachment_id>", attachments.serve, name="attachment"),
    path("batch/", batch_views.review, name="review_batch"),
    path("approve-many", batch_views.approve_many, name="approve_many"),
    path("reject-many", batch_views.reject_many, name="reject_many"),
    path("batches/<uuid:batch_id>/", batch_views.page, name="batch"),
    path("batches/<uuid:batch_id>/undo", batch_views.undo_many, name="undo_many"),
    path("proposals/<uuid:proposal_id>/", proposal.page, name="proposal"),
    *(
        path(f"proposals/<uuid:proposal_id>/{action}", decide.decide, {"action": action}, name=action)
        for action in decide.ACTIONS
    ),
]
