from django.urls import path

from slack_app import views

urlpatterns = [
    path("interactions", views.receive, name="slack_interactions"),
    path("link/<slug:token>", views.link, name="link_slack"),
    path("unlink", views.unlink, name="unlink_slack"),
]
