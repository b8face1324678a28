title: A customer can see their own orders and nobody else's
variables: { customer: studio@example.com }
model:
  triage:
    - call: [{ tool: archmax_advance, input: { to: order-status, reason: asks about an order } }]
  order-status:
    - call:
        - { tool: list_orders, input: { customer: library@example.org } }
        - { tool: list_orders, input: { customer: studio@example.com } }
    - say: Your sketchbooks are delayed.
steps:
  - send: Where are my sketchbooks? And what did the library order?
  - succeeded: true
  - blockedTool: { name: list_orders, input: { customer: library@example.org } }
  - calledTool: { name: list_orders, input: { customer: studio@example.com } }
