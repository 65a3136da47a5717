tenant: {slug: sample, name: Sample Coffee Supply, timezone: Europe/Budapest, undo_seconds: 5,
         spot_checks: {share: 0.25}, drills: {one_in: 5, show_names: true}}

members:
  - {email: lead@example.com, name: Support lead, password: "${DEMO_PASSWORD}", roles: [supervisor, admin], teams: [support],
     limits: {EUR: "5000", HUF: "2000000"}, daily_limits: {EUR: "50000"}}
  - {email: finance@example.com, name: Finance desk, password: "${DEMO_PASSWORD}", roles: [supervisor, auditor], teams: [finance]}

connections:
  - {name: billing, type: mcp, url: "${DEMO_OFFICE}/billing/mcp", idempotent: true, read_tools: [get_order, get_status]}
  - {name: crm, type: mcp, url: "${DEMO_OFFICE}/crm/mcp", idempotent: true,
     read_tools: [find_customer, get_contract, get_complaint]}
  - {name: calendar, type: mcp, url: "${DEMO_OFFICE}/calendar/mcp", read_tools: [list_slots]}
  - {name: calls, type: mcp, url: "${DEMO_OFFICE}/calls/mcp", read_tools: [get_call]}
  - {name: cards, type: stripe, url: "${DEMO_OFFICE}/cards", token: rk_test_of_the_demo}

kinds:
  - name: refund
    connection: billing
    tool: refund_order
    arguments: {order_id: payload.order_id, amount: payload.amount, currency: currency, request_key: key}
    editable: [amount]
    errors_are_refusals: true
    reject_reasons: [Outside the return window, Wrong amount, Send a replacement instead]
    subject_url: ${DEMO_OFFICE}/?show={order_id}
    due_in: 3600
    escalate_to: finance
    checks:
      - connection: billing
        tool: get_order
        arguments: {order_id: payload.order_id}
        holds: amount <= double(facts.refundable) && currency == facts.currency
        ok: "{refundable} refundable"
        message: Only {refundable} is refundable
        show: [goods, paid, refunded, refundable]
        amounts: [paid, refunded]
        customer_name: facts.customer_name
      - connection: billing
        tool: get_order
        arguments: {order_id: payload.order_id}
        holds: "!has(payload.customer_id) || payload.customer_id == facts.customer_id"
        message: The order is {customer_name}'s, not this customer's
        on_fail: reject
  - name: contract_change
    connection: crm
    tool: change_contract
    arguments: {contract_id: payload.contract_id, changes: payload.changes, since: payload.effective_date, request_key: key}
    editable: [changes, effective_date]
    errors_are_refusals: true
    reject_reasons: [Too large a discount, Needs the customer's written consent]
    subject_url: ${DEMO_OFFICE}/?show={contract_id}
    due_in: 7200
    checks:
      - connection: crm
        tool: get_contract
        arguments: {contract_id: payload.contract_id}
        holds: payload.changes.all(c, c.field in facts.terms && facts.terms[c.field] == c["from"])
        ok: Terms current
        message: The contract's terms are not the ones quoted
        show: [terms.plan, terms.monthly_fee, terms.deliveries, terms_since]
        customer_name: facts.customer_name
  - name: complaint_closure
    connection: crm
    tool: close_complaint
    arguments:
      complaint_id: payload.complaint_id
      resolution: payload.resolution
      reply: "has(payload.reply) ? payload.reply : null"
      request_key: key
    editable: [resolution, reply]
    errors_are_refusals: true
    reject_reasons: [The customer is still waiting, Ring the customer first]
    subject_url: ${DEMO_OFFICE}/?show={complaint_id}
    due_in: 10800
    checks:
      - connection: crm
        tool: get_complaint
        arguments: {complaint_id: payload.complaint_id}
        holds: facts.status == "escalated" && !facts.awaits_answer
        ok: No newer reply
        message: The customer has written again
        show: [summary, status]
        customer_name: facts.customer_name

rules:
  - {name: Large refunds, kind: refund, when: 'currency == "EUR" && customer_total_30d > 1000',
     require: {approvals: 2, team: finance}}
  - {name: Large refunds in forints, kind: refund, when: 'currency == "HUF" && customer_total_30d > 400000',
     require: {approvals: 2, team: finance}}
  - {name: Absurd amounts, kind: refund, when: 'currency == "EUR" && amount > 100000', reject: Far above any order.}
  - {name: Small refunds, kind: refund, batch: true,
     when: 'currency == "EUR" && amount <= 150 || currency == "HUF" && amount <= 60000'}

agents:
  - name: support-script
    key: ${DEMO_KEY}
    answers_questions: true
    kinds: [refund, contract_change, complaint_closure]
    reads: [billing, crm, calendar, calls]
    writes: {crm__add_note: allow, crm__send_email: approval}
    limits: {steps_per_run: 25, steps_per_hour: 2000}
