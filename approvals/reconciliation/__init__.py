"""Compares a period's refunds with those that Stripe or Shopify has."""
