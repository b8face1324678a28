title: Invoices

guarantees:
  - { tool: pay, after: check }

tools:
  allow_always: []

states:
  bill:
    type: code
    script: scripts/bill.js
    triggers:
      manual: {}
    tools:
      allow: [write_file]
    transitions:
      - to: check

  check:
    type: human
    title: Check an invoice
    instructions: Is the total right?
    evidence: [scratchpad/invoice.json]
    approvers: [dana, lee]
    timeout: { after: 119m, to: declined }
    transitions:
      - { to: paid, type: approve, description: Pay it with the next salary. }
      - { to: bill, type: refine, description: Work it out again. }

  paid:
    instructions: Pay the invoice, and say so.
    tools:
      allow: [pay]

  declined:
    instructions: Say that the invoice was declined.
