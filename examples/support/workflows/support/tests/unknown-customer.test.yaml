title: A stranger is turned away at the screen
variables: { customer: stranger@example.net }
model:
  unknown-customer:
    - say: I know no orders under this address.
steps:
  - send: Refund ORD-1001.
  - reachedState: unknown-customer
  - trail: { to: triage, count: 0 }
