from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from tenants.models.people import Member
from tenants.models.tenant import Configuration

SUPERVISORS = {"is_supervisor": True, "is_active": True, "is_invited": False}


class StandIn(Configuration):
    """For a period, one supervisor may approve with another's teams and limits."""

    absent = models.ForeignKey(
        Member, models.PROTECT, related_name="+", limit_choices_to=SUPERVISORS, verbose_name=_("who is away")
    )
    deputy = models.ForeignKey(
        Member, models.PROTECT, related_name="+", limit_choices_to=SUPERVISORS, verbose_name=_("who stands in")
    )
    starts_at = models.DateTimeField(_("from"))
    ends_at = models.DateTimeField(_("until"))
    # Authority goes by the clock. This only lets the sweep notice a start or an end, and refresh the queues.
    was_in_force = models.BooleanField(default=False, editable=False)

    class Meta:
        verbose_name = _("stand-in")
        verbose_name_plural = _("stand-ins")
        ordering = ["-starts_at"]

    def __str__(self) -> str:
        return _("%(deputy)s for %(absent)s") % {"deputy": self.deputy, "absent": self.absent}

    def clean(self) -> None:
        if self.deputy_id and self.deputy_id == self.absent_id:
            raise ValidationError({"deputy": _("Nobody can stand in for themselves.")})
        if self.starts_at and self.ends_at and self.ends_at <= self.starts_at:
            raise ValidationError({"ends_at": _("The end must come after the start.")})
        if self.absent_id and self.deputy_id and self.starts_at and self.ends_at and not self.pk and self.overlapping():
            raise ValidationError(_("This stand-in is named already for some of that time. End that one first."))

    def overlapping(self) -> "models.QuerySet[StandIn]":
        """The same pair's other periods, which would go on if this one were ended."""
        pair = StandIn.objects.filter(absent=self.absent_id, deputy=self.deputy_id).exclude(pk=self.pk)
        return pair.filter(starts_at__lt=self.ends_at, ends_at__gt=self.starts_at).exclude(ends_at=F("starts_at"))

    @property
    def is_in_force(self) -> bool:
        return self.starts_at <= timezone.now() < self.ends_at

    @property
    def switched_off(self) -> list[Member]:
        """Those of the two who can no longer decide. While there is one, the stand-in can approve nothing by it."""
        return [member for member in (self.deputy, self.absent) if not member.can_decide]
