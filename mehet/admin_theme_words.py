"""The admin's theme comes without translations. Listing its words here gets them into Mehet's own catalog."""

from django.utils.translation import gettext_noop

WORDS = [
    gettext_noop("Filters"),
    gettext_noop("Type to search"),
    gettext_noop("Select action"),
    gettext_noop("Select value"),
    gettext_noop("Run"),
    gettext_noop("Run the selected action"),
    gettext_noop("Apply Filters"),
    gettext_noop("Light"),
    gettext_noop("Dark"),
    gettext_noop("System"),
    gettext_noop("Select all rows"),
    gettext_noop("Toggle password visibility"),
    gettext_noop("Return to site"),
    gettext_noop("Go back"),
    gettext_noop("Previous"),
    gettext_noop("Next"),
    gettext_noop("True"),
    gettext_noop("False"),
    gettext_noop("Search apps and models..."),
]
