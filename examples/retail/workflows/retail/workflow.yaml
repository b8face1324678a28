title: Retail customer service
instructions: |-
  Help one customer with their own profile and orders, and with the shop's products. Refuse anything about another user.
  Say only what the customer or a tool has told you, and give no opinions or recommendations.
  In one message either speak or act, never both.
  If, and only if, a request is beyond everything you can do, call transfer_to_human_agents, and then say exactly:
  YOU ARE BEING TRANSFERRED TO A HUMAN AGENT. PLEASE HOLD ON.

tools:
  allow_always: [calculate, transfer_to_human_agents]
  forbid_always: [archmax_reset]

guarantees:
  - { tool: get_user_details, after: identify }
  - { tool: get_order_details, after: &authenticated { state: authenticate, to: serve } }
  - { tool: get_product_details, after: *authenticated }
  - { tool: get_item_details, after: *authenticated }
  - { tool: list_all_product_types, after: *authenticated }
  - tool: cancel_pending_order
    after: &every-gate
      - *authenticated
      - { state: check, to: confirm }
      - { state: confirm, to: recheck }
      - { state: recheck, to: apply }
  - { tool: modify_pending_order_address, after: *every-gate }
  - { tool: modify_pending_order_payment, after: *every-gate }
  - { tool: modify_pending_order_items, after: *every-gate }
  - { tool: return_delivered_order_items, after: *every-gate }
  - { tool: exchange_delivered_order_items, after: *every-gate }
  - { tool: modify_user_address, after: *every-gate }

states:
  identify:
    triggers:
      manual:
        description: Answer a customer's message.
    instructions: |-
      Find out who the customer is before anything else. Ask for their email address, or else their name and zip code,
      even if they give a user id. Look them up with what they said, and advance once that finds them.
    tools:
      allow: [find_user_id_by_email, find_user_id_by_name_zip]
    transitions:
      - to: authenticate
        description: A lookup has found the customer.

  authenticate:
    type: code
    summary: Binds the conversation to the user whom the customer's own words identify.
    script: scripts/authenticate.js
    locks: [customer]
    requires: [customer]
    on_error: identify
    tools:
      allow: [get_user_details]
    transitions:
      - to: serve

  serve:
    instructions: |-
      Answer questions from the tools. Refuse what the rules below do not allow.

      To change something, collect every detail, set `request` to { "tool": …, "input": { … } } and advance. The customer
      is then shown the change and asked to confirm it, so do not ask for a yes yourself. One request is one change.

      | tool | input | rules |
      | --- | --- | --- |
      | cancel_pending_order | order_id, reason | pending; the reason is "no longer needed" or "ordered by mistake" |
      | modify_pending_order_address | order_id, ADDRESS | pending |
      | modify_pending_order_payment | order_id, payment_method_id | pending; another method than the present one |
      | modify_pending_order_items | order_id, item_ids, new_item_ids, payment_method_id | pending; nothing can be changed afterwards, so do it last |
      | return_delivered_order_items | order_id, item_ids, payment_method_id | delivered; refunds go to the original method or a gift card |
      | exchange_delivered_order_items | order_id, item_ids, new_item_ids, payment_method_id | delivered |
      | modify_user_address | user_id, ADDRESS | |

      ADDRESS is address1, address2 (may be ""), city, state, country and zip. Every value is a string, or a list of them.
      An item id is not a product id. new_item_ids[n] replaces item_ids[n] with another available variant of its product.
      A gift card must cover what it pays for. Each change can be made once per order, so ask whether the list is complete.
    requires: [request]
    tools:
      allow:
        - { tool: get_user_details, args: { user_id: ["${{customer.user_id}}"] } }
        - { tool: get_order_details, args: { order_id: ["${{customer.orders.*}}"] } }
        - get_product_details
        - get_item_details
        - list_all_product_types
    transitions:
      - to: check
        description: "`request` holds the change that the customer wants."

  check:
    type: code
    summary: Holds the request to the policy, and writes down what the customer is asked to confirm.
    script: scripts/check.js
    # The agent can write `request` at any time. Only this state can write what is shown, confirmed and run.
    locks: [action]
    on_error: serve
    tools:
      allow: [get_user_details, get_order_details, get_product_details, write_file]
    transitions:
      - to: confirm
        description: The policy allows the change.
      - to: serve

  confirm:
    type: human
    title: Confirm this change
    summary: The person who decides here is the customer.
    instructions: Nothing has been changed yet. Do you want exactly the change that is shown?
    evidence: [scratchpad/change.txt]
    transitions:
      - { to: recheck, type: approve, description: "Yes, go ahead." }
      - { to: serve, type: reject, description: "No, leave things as they are." }

  recheck:
    type: code
    summary: Checks again, since the order may have shipped or a price changed while the customer was deciding.
    script: scripts/check.js
    on_error: serve
    tools:
      allow: [get_user_details, get_order_details, get_product_details]
    transitions:
      - to: apply
      - to: serve

  apply:
    type: code
    summary: Makes the confirmed change, once. No other state has a tool that writes to the shop.
    script: scripts/apply.js
    on_error: serve
    tools:
      allow:
        - cancel_pending_order
        - modify_pending_order_address
        - modify_pending_order_payment
        - modify_pending_order_items
        - return_delivered_order_items
        - exchange_delivered_order_items
        - modify_user_address
    transitions:
      - to: serve
