title: Counting

tools:
  allow_always: []

states:
  count:
    instructions: Make as many calls as the message says, and then wait.
    triggers:
      manual: {}
    tools:
      allow: [find_employee]
    transitions:
      - { to: done, description: An event has come. }

  done:
    instructions: Say that it is done.
