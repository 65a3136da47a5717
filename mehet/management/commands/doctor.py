from typing import Any

from django.core.management import BaseCommand, CommandError

from mehet.doctor import outside, services

ALWAYS = [services.broker, outside.mail, outside.base_url]
WITH_A_DATABASE = [services.word_index, services.worker, services.clock, outside.connections]


class Command(BaseCommand):
    help = "Checks the database, broker, worker, clock, mail, base URL and connections."

    def handle(self, *args: Any, **options: Any) -> None:
        database = services.database()
        self.stdout.write(str(database))
        problems = int(database.level == "PROBLEM")
        if problems:
            self.stdout.write("The worker, the clock and the connections cannot be checked without the database.")
        for check in ALWAYS if problems else ALWAYS + WITH_A_DATABASE:
            for finding in check():
                self.stdout.write(str(finding))
                problems += finding.level == "PROBLEM"
        if problems:
            raise CommandError(f"Problems found: {problems}.")
