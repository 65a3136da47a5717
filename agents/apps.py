from django.apps import AppConfig
from django.db.models.signals import post_save
from django.utils.translation import gettext_lazy as _


class AgentsConfig(AppConfig):
    name = "agents"
    verbose_name = _("Agents")

    def ready(self) -> None:
        import agents.tasks  # noqa: F401
        from agents import waiting
        from agents.access.grants import list_granted_writes
        from agents.access.validate_grants import validate_tenant
        from agents.callbacks import note_question, note_settling
        from agents.hosted import proposals as hosted
        from agents.hosted.validation import validate_answering, validate_prices
        from agents.traces.pricing import price_earlier_calls
        from agents.traces.proposals import follow_proposal
        from approvals.lifecycle import asked, changed
        from approvals.tenant_config import granted_writes
        from tenants.consistency import configured

        changed.connect(note_settling)
        changed.connect(waiting.follow_proposal)
        changed.connect(hosted.follow_proposal)  # Before the next: a hosted run is locked before its trace.
        changed.connect(follow_proposal)
        asked.connect(hosted.follow_question)
        asked.connect(note_question)
        asked.connect(waiting.follow_proposal)
        post_save.connect(price_earlier_calls, sender=self.get_model("ModelPrice"))
        granted_writes.connect(list_granted_writes)
        configured.connect(validate_tenant)
        configured.connect(validate_answering)
        configured.connect(validate_prices)
