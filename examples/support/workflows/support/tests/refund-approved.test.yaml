title: A refund is asked about, corrected, approved and paid
variables: { customer: studio@example.com }
mocks:
  - { tool: issue_refund, whenInput: { order_id: ORD-1001, amount: 48 }, result: { amount: 48, receipt: RF-1 } }
model:
  triage:
    - call: [{ tool: archmax_advance, input: { to: refund-request, reason: wants a refund } }]
  refund-request:
    - say: Which order was it?
      call: [{ tool: archmax_wait, input: { reason: the order number } }]
    - call:
        - { tool: archmax_set_variables, input: { variables: { refund: { order_id: ORD-1001, amount: 54 } } } }
        - { tool: archmax_advance, input: { to: check-refund, reason: recorded } }
    - call:
        - { tool: archmax_set_variables, input: { variables: { refund: { order_id: ORD-1001, amount: 48 } } } }
        - { tool: archmax_advance, input: { to: check-refund, reason: corrected } }
  refund-review:
    - say: A colleague will look at it.
  refund-paid:
    - say: We have refunded 48 euros.
steps:
  - send: My pen arrived cracked. I would like a refund.
  - parked: input
  - send: It was ORD-1001.
  - parked: { channel: decision, state: refund-review }
  - trail: { kind: code, to: refund-request, reason: /at most 48/, count: 1 }
  - notRanTool: { name: issue_refund }
  - decide: { to: pay }
  - ranTool: { name: issue_refund, count: 1 }
  - succeeded: true
  - trail: { to: refund-paid, reason: /RF-1/, count: 1 }
