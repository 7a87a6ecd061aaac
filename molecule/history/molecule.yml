---
scenario:
  name: history
  test_sequence: [create, verify, destroy]
