title: Delay facts
instructions: Gather what a delay notice has to say about one order.

tools:
  allow_always: []

states:
  look-up:
    type: code
    script: scripts/look-up.js
    triggers:
      manual:
        description: Find what was ordered, and when it is now due.
        requires:
          - { name: order_id, type: string, pattern: "^ORD-[0-9]+$" }
        returns:
          - { name: item, type: string }
          - { name: due, type: date }
    tools:
      allow:
        - { tool: get_order, args: { order_id: ["${{order_id}}"] } }
