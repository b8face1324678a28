title: A customer who never names the order is escalated
variables: { customer: studio@example.com }
model:
  triage:
    - call: [{ tool: archmax_advance, input: { to: refund-request, reason: wants a refund } }]
  refund-request:
    - &ask
      say: Which order was it?
      call: [{ tool: archmax_wait, input: { reason: the order number } }]
    - *ask
    - *ask
  escalation:
    - say: Please write to help@example.com.
steps:
  - send: I want my money back.
  - send: The one I told you about.
  - send: You know which.
  - trail: { kind: on_error, to: escalation, reason: /maxParks/, count: 1 }
