title: Help chat
instructions: Help one customer with their own orders. Never promise a refund before it has been paid.

tools:
  allow_always: []

rules:
  - tool: issue_refund
    check: checks/refund.js
    limit: { calls: 1, per: [order_id], across: sessions }
    confirm: user
  - tool: issue_refund
    confirm: { by: [finance], timeout: 2d }

states:
  help:
    instructions: |-
      Answer from the customer's orders. For a refund, find out which order it is, and refund its goods.
      Afterwards, tell them the amount and the receipt number, or why there is no refund.
    triggers:
      manual:
        description: Answer a customer who is signed in.
        requires:
          - { name: customer, type: string, format: email }
    tools:
      allow:
        - { tool: list_orders, args: { customer: ["${{customer}}"] } }
        - issue_refund
