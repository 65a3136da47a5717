"""Every GraphQL document that Mehet sends to Shopify. The tests validate them against Shopify's schema."""

API_VERSION = "2026-10"
MOST_LISTED = 250  # Shopify cuts an order's transactions and refunds off here, and cannot page through them.

_MONEY = "amountSet { presentmentMoney { amount currencyCode } }"
_REFUND = f"id note transactions(first: 20) {{ nodes {{ status gateway manualPaymentGateway errorCode {_MONEY} }} }}"

FIND_ORDERS = "query FindOrders($search: String!) { orders(first: 25, query: $search) { nodes { id name } } }"
GET_ORDER = f"""query GetOrder($id: ID!) {{
  order(id: $id) {{
    id name createdAt cancelledAt test tags presentmentCurrencyCode
    disputes {{ status }}
    customer {{ id legacyResourceId displayName defaultEmailAddress {{ emailAddress }} }}
    refunds(first: {MOST_LISTED}) {{ id note }}
    transactions(first: {MOST_LISTED}) {{
      id kind status gateway manualPaymentGateway paymentId parentTransaction {{ id }} {_MONEY}
    }}
  }}
}}"""
GET_REFUND = f"query GetRefund($id: ID!) {{ refund(id: $id) {{ {_REFUND} }} }}"
CREATE_REFUND = f"""mutation CreateRefund($input: RefundInput!, $key: String!) {{
  refundCreate(input: $input) @idempotent(key: $key) {{ refund {{ {_REFUND} }} userErrors {{ field message }} }}
}}"""
GET_SCOPES = "query GetScopes { shop { name } currentAppInstallation { accessScopes { handle } } }"

_SCOPES = "currentAppInstallation { accessScopes { handle } }"
_REFUNDS = f"name refunds(first: {MOST_LISTED}) {{ id createdAt updatedAt }}"

# An order that changes while the pages are read moves to the end, so it is not skipped.
LIST_ORDERS = f"""query ListOrders($search: String!, $after: String) {{
  orders(first: 100, query: $search, sortKey: UPDATED_AT, after: $after) {{
    nodes {{ {_REFUNDS} }}
    pageInfo {{ hasNextPage endCursor }}
  }}
  {_SCOPES}
}}"""
LIST_REFUNDS_OF_ORDER = f"query ListRefundsOfOrder($id: ID!) {{ order(id: $id) {{ {_REFUNDS} }} {_SCOPES} }}"
GET_REFUNDS = f"""query GetRefunds($ids: [ID!]!) {{
  nodes(ids: $ids) {{
    ... on Refund {{
      id note createdAt updatedAt order {{ name }}
      transactions(first: 20) {{ nodes {{ kind status manualPaymentGateway {_MONEY} }} pageInfo {{ hasNextPage }} }}
    }}
  }}
  {_SCOPES}
}}"""
