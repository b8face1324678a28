title: Airline customer service
instructions: |-
  Help one customer to book, change or cancel flights. Ask for their user id first.
  Say only what the customer or a tool has told you, and give no opinions. In one message either speak or make one call.
  Every change is checked against the airline's policy. If one is refused, say why, and do not look for a way round.
  Transfer to a person if, and only if, a request is beyond your tools, as is cancelling a trip that has begun.

  Booking: ask for the trip type, origin and destination, each passenger's name and date of birth, and how to pay.
  Offer insurance, at $30 a passenger: it refunds a cancellation for health or weather, and cannot be added later.
  What is left on a certificate is lost. An extra bag is $50. Free bags for each passenger, in basic economy, economy
  and business: regular members 0, 1, 2; silver 1, 2, 3; gold 2, 3, 3.
  Changing: ask which gift card or credit card pays or gets the difference. Basic economy can change only its cabin.
  Cancelling: ask for the reason first. Where only insurance allows it, the reason must be health or weather.
  Compensation: never offer it unasked. Look the reservation up first. A certificate is $100 a passenger for a cancelled
  flight, and $50 for a delayed one once the reservation has been changed or cancelled.

rules:
  - tool: &changes
      - book_reservation
      - update_reservation_flights
      - update_reservation_baggages
      - update_reservation_passengers
      - cancel_reservation
      - send_certificate
    check: checks/customer.js
    confirm: user
  - { tool: [book_reservation, update_reservation_flights], check: checks/flights.js }
  - { tool: [book_reservation, update_reservation_passengers], check: checks/passengers.js }
  - { tool: [book_reservation, update_reservation_baggages], check: checks/bags.js }
  - { tool: [book_reservation, update_reservation_flights, update_reservation_baggages], check: checks/payment.js }
  - { tool: cancel_reservation, check: checks/cancellation.js }
  - { tool: send_certificate, check: checks/certificate.js }

tools:
  allow_always: []
  forbid_always: [archmax_wait, archmax_reset, archmax_raise, archmax_get_variables, archmax_set_variables]

states:
  serve:
    triggers:
      manual:
        description: Answer a customer's message.
    tools:
      allow:
        - tool: *changes
        - tool: [get_user_details, get_reservation_details, get_flight_status]
        - tool: [list_all_airports, search_direct_flight, search_onestop_flight, calculate, transfer_to_human_agents]
