---
scenario:
  name: evidence
  test_sequence: [create, verify, destroy]
