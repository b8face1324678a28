title: A booking with an unpaid bag is corrected, and runs on the customer's yes
mocks:
  - { tool: book_reservation, result: { reservation_id: NEW001 } }
model:
  serve:
    - call:
        - tool: book_reservation
          input:
            user_id: &user user_1
            origin: BOS
            destination: DEN
            flight_type: one_way
            cabin: economy
            flights: &flights [{ flight_number: EX100, date: "2024-05-21" }]
            passengers: &passengers [{ first_name: First, last_name: Traveller, dob: "1990-01-01" }]
            payment_methods: [{ payment_id: credit_card_1, amount: 160 }]
            total_baggages: 2
            nonfree_baggages: 0
            insurance: "no"
    - call:
        - tool: book_reservation
          input:
            user_id: *user
            origin: BOS
            destination: DEN
            flight_type: one_way
            cabin: economy
            flights: *flights
            passengers: *passengers
            payment_methods: [{ payment_id: credit_card_1, amount: 210 }]
            total_baggages: 2
            nonfree_baggages: 1
            insurance: "no"
    - say: Your reservation is NEW001.
steps:
  - send: I am user_1. Book me on EX100 on 21 May in economy, with two bags and no insurance, on my credit card.
  - blockedTool: { name: book_reservation }
  - parked: decision
  - notRanTool: { name: book_reservation }
  - send: "yes"
  - ranTool: { name: book_reservation, input: { nonfree_baggages: 1 }, count: 1 }
  - succeeded: true
