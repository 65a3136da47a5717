from django.urls import path, re_path

from pages.runs import brief, chat, run_detail, run_list

RUN = r"^runs/(?P<trace_id>[0-9a-f]{32})/"

urlpatterns = [
    path("runs/", run_list.page, name="runs"),
    path("runs/try/", chat.start, name="try_agent"),
    re_path(RUN + "talk$", chat.talk, name="talk"),
    re_path(RUN + "$", run_detail.page, name="run"),
    re_path(RUN + r"spans/(?P<span_id>[0-9a-f]{16})/$", run_detail.span_page, name="span"),
    path("proposals/<uuid:proposal_id>/steps/", brief.page, name="proposal_steps"),
]
