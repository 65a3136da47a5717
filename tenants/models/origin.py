from django.db import models


class Origin(models.Model):
    """One row: the mark of the database in which these rows last ran. See `tenants.restore_detection`."""

    mark = models.CharField(max_length=36, blank=True)

    def __str__(self) -> str:
        return f"Origin {self.mark}"
