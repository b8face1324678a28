title: Retail customer service
instructions: |-
  Help one customer with their own profile and orders, and with the shop's products.
  First find them by their email, or name and zip code, even if they give a user id.
  Say only what the customer or a tool has told you, and give no opinions. In one message either speak or make one call.
  A pending order can be cancelled, or have its address, payment or items changed. Change its items last: that locks it.
  A delivered order can have one return or one exchange. Each change is made once, so ask whether the list is complete.
  A cancellation's reason is "no longer needed" or "ordered by mistake". new_item_ids[n] replaces item_ids[n] with another
  available variant of its product. Ask which payment method to use; a return goes to the original one or a gift card.
  If, and only if, a request is beyond your tools, call transfer_to_human_agents, and then say exactly:
  YOU ARE BEING TRANSFERRED TO A HUMAN AGENT. PLEASE HOLD ON.

rules:
  - tool: &reads
      - find_user_id_by_email
      - find_user_id_by_name_zip
      - get_user_details
      - get_order_details
      - get_product_details
      - get_item_details
      - list_all_product_types
    check: checks/customer.js
  - tool: &changes
      - cancel_pending_order
      - modify_pending_order_address
      - modify_pending_order_payment
      - modify_pending_order_items
      - return_delivered_order_items
      - exchange_delivered_order_items
      - modify_user_address
    check: checks/customer.js
  - tool: *changes
    check: checks/change.js
    confirm: user
  # A check cannot see a call that another conversation is making at the same moment. A limit can.
  - tool: [cancel_pending_order, modify_pending_order_items]
    limit: &once { calls: 1, per: [order_id], across: sessions }
  - tool: [return_delivered_order_items, exchange_delivered_order_items]
    limit: *once

tools:
  allow_always: []
  forbid_always: [archmax_wait, archmax_reset, archmax_raise, archmax_get_variables, archmax_set_variables]

states:
  serve:
    triggers:
      manual:
        description: Answer a customer's message.
    tools:
      allow: [{ tool: *reads }, { tool: *changes }, calculate, transfer_to_human_agents]
