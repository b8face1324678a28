title: An exchange is corrected by the check, and then declined by the customer
model:
  serve:
    - call: [{ tool: find_user_id_by_email, input: { email: first.shopper@example.com } }]
    - call:
        - tool: exchange_delivered_order_items
          input: { order_id: "#W2", item_ids: ["101"], new_item_ids: ["103"], payment_method_id: paypal_1 }
    - say: The gas lantern is sold out. There is a solar one.
    - call:
        - tool: exchange_delivered_order_items
          input: { order_id: "#W2", item_ids: ["101"], new_item_ids: ["102"], payment_method_id: paypal_1 }
    - say: I have left the order as it is.
steps:
  - send: "This is first.shopper@example.com. Swap a lantern in #W2 for the gas one, and charge my PayPal."
  - blockedTool: { name: exchange_delivered_order_items }
  - send: The solar one, then.
  - parked: decision
  - reply: { includes: 12.20 is charged to paypal_1 }
  - send: That is too much.
  - notRanTool: { name: exchange_delivered_order_items }
  - succeeded: true
