title: An exchange is corrected by the check, and then declined by the customer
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
                tool: exchange_delivered_order_items
                input: { order_id: "#W2", item_ids: ["101"], new_item_ids: ["103"], payment_method_id: paypal_1 }
        - { tool: archmax_advance, input: { to: check, reason: requested } }
    - say: The gas lantern is sold out. There is a solar one.
    - call:
        - tool: archmax_set_variables
          input:
            variables:
              request:
                tool: exchange_delivered_order_items
                input: { order_id: "#W2", item_ids: ["101"], new_item_ids: ["102"], payment_method_id: paypal_1 }
        - { tool: archmax_advance, input: { to: check, reason: requested } }
    - say: I have left the order as it is.
  confirm:
    - say: It costs 12.20 dollars more. Shall I go ahead?
steps:
  - send: "This is first.shopper@example.com. Swap a lantern in #W2 for the gas one, and charge my PayPal."
  - trail: { to: serve, reason: /103 is not available/, count: 1 }
  - send: The solar one, then.
  - parked: { channel: decision, state: confirm }
  - decide: { to: serve }
  - succeeded: true
  - trail: { to: apply, count: 0 }
