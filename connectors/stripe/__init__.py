from connectors.stripe.connector import StripeConnector

__all__ = ["StripeConnector"]
