"""What admins may configure. The admin forms and `mehet apply` both go through it."""

from django.core.exceptions import ValidationError


def refuse(field: str, cause: str) -> ValidationError:
    return ValidationError({field: cause})
