title: Orders

tools:
  allow_always: []

states:
  take:
    instructions: Have the order invoiced, and say so.
    triggers:
      manual: {}
    tools:
      allow: [archmax_workflow_invoice]
