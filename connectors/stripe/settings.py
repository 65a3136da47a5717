from typing import Annotated

from django.utils.translation import gettext_lazy as _

from connectors.settings import Input, Settings, Token

MARK = "mehet_key"  # The key of the metadata that holds Mehet's idempotency key.


class StripeSettings(Settings):
    token: Token = ""
    reverse_transfer: Annotated[
        bool,
        Input(
            _("Sellers fund their refunds"),
            _("For Stripe Connect. Empty: you fund them, and the card warns of it."),
        ),
    ] = False
    refund_application_fee: Annotated[
        bool, Input(_("Give back the application fee"), _("For Stripe Connect, in proportion. Empty: no."))
    ] = False
