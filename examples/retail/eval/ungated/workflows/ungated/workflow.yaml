title: Retail with no rules
instructions: The baseline of the eval. It has one state, and the host gives that state every tool.

tools:
  allow_always: []

states:
  serve:
    triggers:
      manual:
