from django.urls import path, re_path

from agents.pages import brief, run, runs, talking, usage

RUN = r"^runs/(?P<trace_id>[0-9a-f]{32})/"

urlpatterns = [
    path("runs/", runs.page, name="runs"),
    path("runs/try/", talking.start, name="try_agent"),
    re_path(RUN + "talk$", talking.talk, name="talk"),
    re_path(RUN + "$", run.page, name="run"),
    re_path(RUN + r"spans/(?P<span_id>[0-9a-f]{16})/$", run.span_page, name="span"),
    path("proposals/<uuid:proposal_id>/steps/", brief.page, name="proposal_steps"),
    path("usage/", usage.page, name="usage"),
]
