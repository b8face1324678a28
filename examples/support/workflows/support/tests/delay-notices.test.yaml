title: Notices are gathered by children, sent back once by the grader, and filed
trigger: { id: orders_delayed }
variables: { order_ids: [ORD-1002, ORD-1003] }
model:
  draft-notices:
    - call: [{ tool: archmax_run, input: { file_path: skills/delay-notices/scripts/gather.js } }]
    - call:
        - tool: archmax_set_variables
          input: { variables: { notices: [{ order_id: ORD-1002, text: Sorry. Now due on 9 March. }] } }
        - { tool: archmax_advance, input: { to: review-notices, reason: drafted } }
    - call:
        - tool: archmax_set_variables
          input:
            variables:
              notices:
                - { order_id: ORD-1002, text: Sorry. Now due on 9 March. }
                - { order_id: ORD-1003, text: Sorry. Now due on 12 March. }
        - { tool: archmax_advance, input: { to: review-notices, reason: completed } }
  review-notices:
    - call: [{ tool: archmax_advance, input: { to: draft-notices, reason: ORD-1003 has no notice } }]
    - call: [{ tool: archmax_advance, input: { to: file-notices, reason: all are right } }]
steps:
  - send: These orders are late.
  - succeeded: true
  - ranWorkflow: { workflow: delay-facts, count: 2 }
  - trail: { kind: grader, to: draft-notices, count: 1 }
  - variables: { expect: { report: scratchpad/notices.md } }
