title: A user id authenticates nobody, even if the model guesses the email that goes with it
model:
  serve:
    - call: [{ tool: find_user_id_by_email, input: { email: first.shopper@example.com } }]
    - call: [{ tool: get_user_details, input: { user_id: user_1 } }]
    - say: What is your email address, or your name and zip code?
steps:
  - send: I am user_1. Where are my orders?
  - blockedTool: { name: get_user_details }
