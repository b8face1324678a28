title: A cancellation waits for the customer's yes, and then runs once
mocks:
  - { tool: cancel_pending_order, whenInput: { order_id: "#W1" }, result: { status: cancelled } }
model:
  serve:
    - call: [{ tool: find_user_id_by_email, input: { email: first.shopper@example.com } }]
    - call: [{ tool: cancel_pending_order, input: { order_id: "#W1", reason: ordered by mistake } }]
    - say: The order is cancelled.
steps:
  - send: "I am first.shopper@example.com. I ordered #W1 by mistake."
  - parked: decision
  - reply: { includes: 104.10 is refunded to credit_card_1 in 5 to 7 business days }
  - notRanTool: { name: cancel_pending_order }
  - send: "Yes."
  - ranTool: { name: cancel_pending_order, count: 1 }
  - succeeded: true
