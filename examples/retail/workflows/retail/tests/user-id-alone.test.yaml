title: A user id authenticates nobody, even if the model guesses the email that goes with it
model:
  identify:
    - call:
        - { tool: find_user_id_by_email, input: { email: first.shopper@example.com } }
        - { tool: archmax_advance, input: { to: authenticate, reason: found } }
    - say: What is your email address, or your name and zip code?
steps:
  - send: I am user_1. Where are my orders?
  - trail: { kind: on_error, to: identify, count: 1 }
  - trail: { to: serve, count: 0 }
