title: Ways to pay

rules:
  - { tool: pay, limit: { calls: 2 } }

states:
  direct:
    instructions: Pay.
    triggers:
      paid: { connection: bank }
      ticket: { connection: helpdesk }
      morning: { schedule: 0 9 * * *, timezone: Asia/Tokyo }
      never: { schedule: 0 9 30 2 * }
    tools:
      allow: [pay]
    transitions:
      - { to: hooked, description: It needs a top-up. }
      - { to: delegating, description: It needs an invoice. }
      - { to: idle, description: It needs nothing. }

  hooked:
    instructions: Say so.
    before:
      - script: hooks/top-up.js

  delegating:
    instructions: Have it invoiced.
    tools:
      allow: [archmax_workflow_invoice]

  idle:
    instructions: Say so.
