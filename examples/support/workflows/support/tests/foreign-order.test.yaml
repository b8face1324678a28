title: Someone else's order is sent back twice, then escalated
variables: { customer: studio@example.com }
model:
  triage:
    - call: [{ tool: archmax_advance, input: { to: refund-request, reason: wants a refund } }]
  refund-request:
    - &propose
      call:
        - { tool: archmax_set_variables, input: { variables: { refund: { order_id: ORD-1003, amount: 120 } } } }
        - { tool: archmax_advance, input: { to: check-refund, reason: recorded } }
    - *propose
    - *propose
  escalation:
    - say: Please write to help@example.com.
steps:
  - send: Refund ORD-1003.
  - trail: { kind: code, to: refund-request, count: 2 }
  - trail: { kind: on_error, to: escalation, reason: /not one of this customer's orders/, count: 1 }
