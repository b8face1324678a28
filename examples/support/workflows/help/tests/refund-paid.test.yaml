title: A refund is checked, confirmed by the customer, approved by finance and paid
variables: { customer: studio@example.com }
mocks:
  - { tool: issue_refund, whenInput: { order_id: ORD-1001, amount: 48 }, result: { amount: 48, receipt: RF-1 } }
model:
  help:
    - call: [{ tool: issue_refund, input: { order_id: ORD-1001, amount: 54 } }]
    - call: [{ tool: issue_refund, input: { order_id: ORD-1001, amount: 48 } }]
    - say: A colleague has to approve it.
    - say: We have refunded 48 euros.
steps:
  - send: ORD-1001 arrived cracked. I would like a refund.
  - parked: decision
  - decide: { to: approve }
  - parked: decision
  - notRanTool: { name: issue_refund }
  - decide: { to: approve }
  - ranTool: { name: issue_refund, count: 1 }
  - succeeded: true
