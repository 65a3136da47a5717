from decimal import Decimal
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from tenants.models import Configuration


def _price(name: Any, **options: Any) -> "models.DecimalField[Any, Any]":
    limits = [MinValueValidator(Decimal(0)), MaxValueValidator(Decimal(1000))]
    return models.DecimalField(name, max_digits=10, decimal_places=6, validators=limits, **options)


class ModelPrice(Configuration):
    """US dollars for a million tokens. It outranks the bundled price list."""

    name = models.CharField(_("model"), max_length=200, help_text=_("Exactly as the traces name it."))
    input = _price(_("input"), help_text=_("US dollars for a million tokens, here and below."))
    output = _price(_("output"))
    cache_read = _price(_("cache read"), null=True, blank=True, help_text=_("Empty: the same as input."))
    cache_write = _price(_("cache write"), null=True, blank=True, help_text=_("Empty: the same as input."))

    is_assessed = False

    class Meta:
        verbose_name = _("model price")
        verbose_name_plural = _("model prices")
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="price_name_unique")]

    def __str__(self) -> str:
        return self.name
