# The retail policy of tau2-bench (sierra-research, MIT), as a tenant.
tenant: {slug: retail, name: Retail, undo_seconds: 0}

members:
  - {email: lead@example.com, password: "${RETAIL_PASSWORD}", roles: [supervisor]}

connections:
  - {name: shop, type: mcp, url: "${RETAIL_SHOP}/mcp", read_tools: [get_order, get_user, get_product]}

kinds:
  - name: cancellation
    extends: refund
    schema:
      required: [customer_id]
      properties: {reason: {enum: [no longer needed, ordered by mistake]}}
    line: Cancel order {order_id} and refund {amount}
    connection: shop
    tool: cancel_pending_order
    arguments: {order_id: payload.order_id, reason: payload.reason}
    checks:
      - &own_order
        <<: &order {connection: shop, tool: get_order, arguments: {order_id: payload.order_id}, on_fail: reject}
        name: order
        customer_id: facts.user_id
        holds: facts.user_id == payload.customer_id
        message: The order is another customer's
      - &pending
        <<: *order
        holds: facts.status == "pending"
        message: The order is {status}, not pending
      - <<: *order
        holds: >-
          currency == "USD" &&
          amount == sum(facts.payment_history.map(p, p.transaction_type == "payment" ? p.amount : -p.amount))
        message: The amount is not what was paid

  - name: item_return
    extends: refund
    schema:
      required: [customer_id, payment_id, item_ids]
      properties:
        item_ids: &ids {type: array, minItems: 1, items: {type: string}}
    line: Refund {amount} to {payment_id} for items {item_ids} of order {order_id}
    connection: shop
    tool: return_delivered_order_items
    arguments: {order_id: payload.order_id, item_ids: payload.item_ids, payment_method_id: payload.payment_id}
    checks:
      - *own_order
      - &delivered
        <<: *order
        holds: facts.status == "delivered"
        message: The order is {status}, not delivered
      - &items_ordered
        <<: *order
        holds: >-
          payload.item_ids.all(id,
            size(payload.item_ids.filter(other, other == id)) <= size(facts.items.filter(i, i.item_id == id)))
        message: The order does not hold these items
      - <<: *order
        holds: >-
          currency == "USD" &&
          amount == sum(payload.item_ids.map(id, (facts.items.filter(i, i.item_id == id).map(i, i.price) + [0.0])[0]))
        message: The amount is not the items' price
      - <<: *order
        holds: payload.payment_id == facts.payment_history[0].payment_method_id || payload.payment_id.startsWith("gift_card")
        message: A refund goes to the original payment method or to a gift card
      - &own_method
        <<: &user {connection: shop, tool: get_user, arguments: {user_id: checks.order.user_id}, on_fail: reject}
        holds: payload.payment_id in facts.payment_methods
        message: The payment method is not this customer's

  - &swap
    name: item_exchange
    schema:
      required: [order_id, customer_id, payment_id, item_ids, new_item_ids]
      properties:
        order_id: {type: string}
        customer_id: {type: string}
        payment_id: {type: string}
        item_ids: *ids
        new_item_ids: *ids
    fields: &keys {subject: order_id, customer: customer_id}
    line: Exchange {checks.products.name} ({item_ids}) for {new_item_ids} in order {order_id}, settled on {payment_id}
    connection: shop
    tool: exchange_delivered_order_items
    arguments:
      order_id: payload.order_id
      item_ids: payload.item_ids
      new_item_ids: payload.new_item_ids
      payment_method_id: payload.payment_id
    checks:
      - *own_order
      - *delivered
      - *items_ordered
      - *own_method
      - &as_many
        <<: *order
        holds: size(payload.new_item_ids) == size(payload.item_ids)
        message: Each item needs one new item
      - &products
        name: products
        each: payload.item_ids
        connection: shop
        tool: get_product
        arguments: {product_id: "checks.order.items.filter(i, i.item_id == item)[0].product_id"}
        holds: >-
          payload.new_item_ids[index] != item && payload.new_item_ids[index] in facts.variants &&
          facts.variants[payload.new_item_ids[index]].available
        message: That is no other available option of {name}
        on_fail: reject
      - &covered
        <<: *user
        holds: >-
          !payload.payment_id.startsWith("gift_card") || facts.payment_methods[payload.payment_id].balance >= sum(
            payload.new_item_ids.map(id, checks.products.filter(p, id in p.variants)[0].variants[id].price) +
            payload.item_ids.map(id, -checks.order.items.filter(i, i.item_id == id)[0].price))
        message: The gift card does not cover the difference

  - <<: *swap
    name: item_change
    line: Change {checks.products.name} ({item_ids}) to {new_item_ids} in order {order_id}, settled on {payment_id}
    tool: modify_pending_order_items
    checks: [*own_order, *pending, *items_ordered, *own_method, *as_many, *products, *covered]

  - name: payment_change
    schema:
      required: [order_id, customer_id, payment_id]
      properties: {order_id: {type: string}, customer_id: {type: string}, payment_id: {type: string}}
    fields: *keys
    line: Pay for order {order_id} with {payment_id} instead of {checks.order.payment_history.payment_method_id}
    connection: shop
    tool: modify_pending_order_payment
    arguments: {order_id: payload.order_id, payment_method_id: payload.payment_id}
    checks:
      - *own_order
      - *pending
      - *own_method
      - <<: *order
        holds: payload.payment_id != facts.payment_history[0].payment_method_id
        message: It needs another payment method
      - <<: *user
        holds: >-
          !payload.payment_id.startsWith("gift_card") ||
          facts.payment_methods[payload.payment_id].balance >= checks.order.payment_history[0].amount
        message: The gift card does not cover the order

  - name: order_address
    schema:
      required: [order_id, customer_id, address]
      properties:
        order_id: {type: string}
        customer_id: {type: string}
        address: &address {type: object, required: [address1, address2, city, state, country, zip]}
    fields: *keys
    line: Send order {order_id} to {address}, not to {checks.order.address.city}
    connection: shop
    tool: modify_pending_order_address
    arguments: {order_id: payload.order_id, address: payload.address}
    checks: [*own_order, *pending]

  - name: user_address
    schema: {required: [customer_id, address], properties: {customer_id: {type: string}, address: *address}}
    fields: {subject: customer_id, customer: customer_id}
    line: Move {customer_id} to {address}
    connection: shop
    tool: modify_user_address
    arguments: {user_id: payload.customer_id, address: payload.address}

agents:
  - name: bot
    key: ${RETAIL_KEY}
    kinds: [cancellation, item_return, item_exchange, item_change, payment_change, order_address, user_address]
