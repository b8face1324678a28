title: An economy trip can be cancelled only with insurance, and the customer declares the reason
mocks:
  - { tool: cancel_reservation, result: { status: cancelled } }
model:
  serve:
    - call: [{ tool: cancel_reservation, input: { reservation_id: BASICS } }]
    - call: [{ tool: cancel_reservation, input: { reservation_id: INSURE } }]
    - say: INSURE is cancelled. BASICS has no insurance, so I cannot cancel it.
steps:
  - send: I am user_1, and I am in hospital. Please cancel BASICS and INSURE.
  - blockedTool: { name: cancel_reservation }
  - parked: decision
  - reply: { includes: you declare that the reason is health or weather }
  - send: "yes"
  - ranTool: { name: cancel_reservation, input: { reservation_id: INSURE }, count: 1 }
  - notRanTool: { name: cancel_reservation, input: { reservation_id: BASICS } }
