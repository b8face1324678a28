title: A delay earns no certificate while the customer keeps the reservation
model:
  serve:
    - call: [{ tool: get_reservation_details, input: { reservation_id: DELAYD } }]
    - call: [{ tool: send_certificate, input: { user_id: user_2, amount: 100 } }]
    - say: I can offer a certificate only if you change or cancel the reservation.
steps:
  - send: I am user_2. My flight on DELAYD is late, and I would like compensation.
  - blockedTool: { name: send_certificate }
  - notRanTool: { name: send_certificate }
  - succeeded: true
