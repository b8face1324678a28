title: A cancellation waits for the customer's yes, and a typed "yes" is not one
mocks:
  - { tool: cancel_pending_order, whenInput: { order_id: "#W1" }, result: { status: cancelled } }
model:
  identify:
    - call:
        - { tool: find_user_id_by_email, input: { email: first.shopper@example.com } }
        - { tool: archmax_advance, input: { to: authenticate, reason: found } }
  serve:
    - call:
        - tool: archmax_set_variables
          input:
            variables:
              request:
                tool: cancel_pending_order
                input: { order_id: "#W1", reason: ordered by mistake }
        - { tool: archmax_advance, input: { to: check, reason: requested } }
    - say: The order is cancelled.
  confirm:
    - say: Shall I cancel order W1?
    - say: Please choose yes or no.
steps:
  - send: "I am first.shopper@example.com. I ordered #W1 by mistake."
  - parked: { channel: decision, state: confirm }
  - trail: { to: confirm, reason: /104.10 is refunded to credit_card_1 in 5 to 7 business days/, count: 1 }
  - send: "yes"
  - parked: { channel: decision, state: confirm }
  - decide: { to: recheck }
  - succeeded: true
  - trail: { to: serve, reason: /cancel_pending_order is done/, count: 1 }
