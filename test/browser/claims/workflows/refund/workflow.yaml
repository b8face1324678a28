title: Refunds

rules:
  - tool: refund
    check: checks/refund.js
    confirm: { by: [dana, lee], approvals: 2, timeout: 1d }

states:
  refund:
    instructions: Refund the order.
    triggers:
      manual: {}
    tools:
      allow: [refund]
