title: A delayed order gives its item and new date
variables: { order_id: ORD-1003 }
steps:
  - send: Look it up.
  - variables: { expect: { item: Archive boxes, due: "2027-03-12" } }
