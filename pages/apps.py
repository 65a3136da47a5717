from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_out


class PagesConfig(AppConfig):
    name = "pages"

    def ready(self) -> None:
        from pages.account.devices import forget_on_sign_out

        user_logged_out.connect(forget_on_sign_out)
