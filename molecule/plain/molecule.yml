---
scenario:
  name: plain
  test_sequence: [create, verify, destroy]
