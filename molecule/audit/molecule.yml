---
scenario:
  name: audit
  test_sequence: [create, prepare, verify, destroy]
