---
scenario:
  name: once
  test_sequence: [create, verify, destroy]
