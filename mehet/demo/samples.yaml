# The three patterns of hosted agents. The demo adds them to its company when it is given a model.
tenant: {slug: sample}

connections:
  - {name: llm, type: model, url: "${MEHET_DEMO_MODEL_URL}", token: "${MEHET_DEMO_MODEL_KEY}", api: "${MEHET_DEMO_MODEL_API}"}

agents:
  # A workflow: after a call ends, summarise it, e-mail the summary, and update the CRM.
  - name: after-call
    key: ${DEMO_KEY}-after-call
    model: {connection: llm, name: "${MEHET_DEMO_SMALL_MODEL}", max_tokens: 400}
    reads: [calls]
    writes: {crm__send_email: approval, crm__add_note: allow}
    limits: {steps_per_run: 10}
    input: {required: [call_id], properties: {call_id: {type: string}}}
    steps:
      - {name: call, tool: calls__get_call, arguments: {call_id: input.call_id}}
      - name: summary
        prompt: Summarise this support call for the customer, in one or two sentences.
        arguments: {transcript: steps.call.transcript}
        output:
          required: [summary]
          properties: {summary: {type: string, minLength: 1, maxLength: 300}}
          additionalProperties: false
      - name: mail
        tool: crm__send_email
        arguments: {customer_id: steps.call.customer_id, subject: '"About your call"', body: steps.summary.summary}
      - name: note
        tool: crm__add_note
        arguments:
          customer_id: steps.call.customer_id
          text: 'steps.summary.summary + (steps.mail.state == "executed" ? " (E-mailed.)" : " (Not e-mailed.)")'

  # A handoff: the receptionist finds out who is calling, and a narrower agent books.
  - name: reception
    key: ${DEMO_KEY}-reception
    model: {connection: llm, name: "${MEHET_DEMO_MODEL}"}
    instructions: >-
      You answer the phone at a coffee machine supplier. Find out who is calling and what they need, and look the
      customer up. For a technician's visit, transfer to booking with the customer's id. Answer in short sentences.
    reads: [crm]
    handoffs: [{to: booking, context: filtered}]
    limits: {steps_per_run: 40}
  - name: booking
    description: Books a technician's visit.
    model: {connection: llm, name: "${MEHET_DEMO_SMALL_MODEL}"}
    instructions: >-
      Book one technician's visit for the customer. Look the free times up first, and book only one of those.
      Offer them unless the caller has said which suits them.
      Say that it is booked only once the state is executed. Do not introduce yourself, and do nothing else.
    input:
      required: [customer_id, wish]
      properties: {customer_id: {type: string}, wish: {type: string}}
    reads: [calendar]
    writes: {calendar__book_visit: approval}

  # A planner and its workers: a support case that ends in a refund proposal.
  - name: case-planner
    key: ${DEMO_KEY}-case-planner
    model: {connection: llm, name: "${MEHET_DEMO_MODEL}"}
    instructions: >-
      You resolve support cases by planning. Have the customer identified first. Billing and follow-up both need that
      result, and not each other's. Then tell the customer what happened, with the amount that was really refunded.
    workers: [identification, billing, follow-up]
    limits: {steps_per_run: 40}
  - name: identification
    description: Finds the customer from a name, an e-mail address or a phone number.
    model: {connection: llm, name: "${MEHET_DEMO_SMALL_MODEL}"}
    instructions: Find the customer in the CRM.
    output: {required: [customer_id, name], properties: {customer_id: {type: string}, name: {type: string}}}
    reads: [crm]
  - name: billing
    description: Checks an order, and proposes a refund where one is due.
    model: {connection: llm, name: "${MEHET_DEMO_SMALL_MODEL}"}
    instructions: >-
      Look the order up. If a refund is due, propose at most what is refundable. Report the proposal's state, the
      amount in its payload, and the reason if it was rejected.
    reads: [billing]
    kinds: [refund]
    answers_questions: true
  - name: follow-up
    description: Notes the case in the CRM, for the account manager to follow up.
    model: {connection: llm, name: "${MEHET_DEMO_SMALL_MODEL}"}
    instructions: Add one short note about the case to the customer's record.
    writes: {crm__add_note: allow}
