title: A payment that fails is escalated, not reported as paid
variables: { customer: studio@example.com }
mocks:
  - { tool: issue_refund, error: The bank is not answering. }
model:
  triage:
    - call: [{ tool: archmax_advance, input: { to: refund-request, reason: wants a refund } }]
  refund-request:
    - call:
        - { tool: archmax_set_variables, input: { variables: { refund: { order_id: ORD-1001, amount: 48 } } } }
        - { tool: archmax_advance, input: { to: check-refund, reason: recorded } }
  refund-review:
    - say: A colleague will look at it.
  escalation:
    - say: Please write to help@example.com.
steps:
  - send: Refund ORD-1001, please.
  - decide: { to: pay }
  - trail: { kind: on_error, to: escalation, reason: /bank/, count: 1 }
  - trail: { to: refund-paid, count: 0 }
