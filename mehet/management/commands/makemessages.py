from django.core.management.commands import makemessages


class Command(makemessages.Command):
    """It also collects the templates of `formats.messages.Message`."""

    xgettext_options = [*makemessages.Command.xgettext_options, "--keyword=Message"]
