title: An order that is not delayed raises
variables: { order_id: ORD-1001 }
steps:
  - send: Look it up.
  - raised: not-delayed
