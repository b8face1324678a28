title: Support desk
instructions: Help one customer with their own orders. Never promise a refund before it has been paid.

tools:
  allow_always: []

# Proved over every path before the workflow may run. One approval admits one payment.
guarantees:
  - tool: issue_refund
    after: [{ state: check-refund, to: refund-review }, refund-review]

states:
  screen:
    type: code
    summary: Lets only known customers through, before any model is asked.
    script: scripts/screen.js
    triggers:
      manual:
        description: Answer a customer's message.
        requires:
          - { name: customer, type: string, format: email, description: The sender's address. }
    tools:
      allow: [list_orders]
    transitions:
      - to: triage
      - to: unknown-customer

  unknown-customer:
    instructions: Say that no orders are known under this address, and ask them to write from the one they ordered with.

  triage:
    instructions: Work out what the customer wants, and advance without answering it yourself.
    transitions:
      - to: order-status
        description: They ask where an order is, or anything else that changes nothing.
      - to: refund-request
        description: They want money back.

  order-status:
    instructions: Look up the customer's orders, and answer the question from what you find.
    tools:
      allow:
        - { tool: list_orders, args: { customer: ["${{customer}}"] } }

  refund-request:
    instructions: |-
      If the customer has not said which order, ask, and wait for the answer with archmax_wait.
      Look the order up, then set `refund` to { order_id, amount, reason } and advance.
      If the check sends it back, fix what its note names.
    requires: [refund]
    budget: { maxTurns: 8, maxParks: 2 }
    on_error: escalation
    tools:
      allow:
        - { tool: list_orders, args: { customer: ["${{customer}}"] } }
    transitions:
      - to: check-refund
        description: The refund is recorded.

  check-refund:
    type: code
    summary: Holds the proposed refund to the policy.
    script: scripts/check-refund.js
    # Only this state can write it, so the agent cannot change what was checked.
    locks: [checked_refund]
    on_error: escalation
    tools:
      allow: [list_orders, write_file]
    transitions:
      - to: refund-review
        description: The refund is within the policy.
      - to: refund-request
        description: The refund breaks the policy.

  refund-review:
    type: human
    title: Approve a refund
    instructions: The refund has passed the policy check. Approve it if the customer's reason is plausible.
    evidence: [scratchpad/refund.json]
    approvers: [finance@example.com]
    transitions:
      - { to: pay, type: approve, description: Pay the refund. }
      - { to: refund-declined, type: reject, description: Decline it. The customer is told your comment. }

  pay:
    type: code
    summary: Pays exactly what was checked and approved.
    script: scripts/pay.js
    on_error: escalation
    tools:
      allow: [issue_refund]
    transitions:
      - to: refund-paid

  refund-paid:
    instructions: Tell the customer the amount that was refunded, and the receipt number.

  refund-declined:
    instructions: Tell the customer that the refund was declined, and why.

  escalation:
    instructions: Tell the customer that this could not be settled here, and that they can write to help@example.com.

  draft-notices:
    triggers:
      orders_delayed:
        description: Write a notice for each delayed order.
        requires:
          - { name: order_ids, type: array, minItems: 1, description: The orders that are late. }
        returns:
          - { name: report, type: file, description: The notices in one Markdown file. }
    instructions: |-
      Run skills/delay-notices/scripts/gather.js. Then write one short notice per order from what it gives you,
      set `notices` to a list of { order_id, text }, and advance.
    requires: [notices]
    skills:
      allow: [delay-notices]
    tools:
      allow: [read_file, archmax_run, archmax_workflow_delay-facts]
    transitions:
      - to: review-notices
        description: Every order has a notice.

  review-notices:
    type: grader
    instructions: |-
      Read `notices` and `order_ids`. Each order must have one notice, which apologises and gives the new date.
      If so, approve. If not, send them back, naming what is missing.
      If the history's trail shows that you have sent them back twice already, raise `notices-rejected`.
    budget: { maxTurns: 6 }
    transitions:
      - { to: file-notices, description: Every notice is right. }
      - { to: draft-notices, description: A notice has to change. }

  file-notices:
    type: code
    summary: Files the approved notices, with no further model call.
    script: scripts/file-notices.js
    tools:
      allow: [write_file]
