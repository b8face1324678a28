title: Expense claims
instructions: Handle one expense claim.

guarantees:
  - { tool: pay, after: review }

tools:
  allow_always: []

states:
  intake:
    instructions: Look the employee up, and pass the claim on.
    triggers:
      manual:
        description: Claim an expense.
        requires:
          - { name: employee, type: string, format: email, description: Who paid. }
          - { name: amount, type: number, minimum: 1, maximum: 500 }
          - { name: attachment, type: file }
    tools:
      allow:
        - { tool: find_employee, args: { email: ["${{employee}}"] } }
    transitions:
      - { to: record, description: The employee is known. }

  record:
    type: code
    script: scripts/record.js
    tools:
      allow: [write_file]
    transitions:
      - to: review

  review:
    type: human
    title: Approve a claim
    instructions: Check the **amount** against the attachment.
    evidence: [scratchpad/claim.json]
    approvers: [dana, lee]
    transitions:
      - { to: paid, type: approve, description: Pay it with the next salary. }
      - { to: declined, type: reject, description: Send it back. }

  paid:
    instructions: Pay the claim, and say so.
    tools:
      allow: [pay]

  declined:
    instructions: Say that the claim was declined.
