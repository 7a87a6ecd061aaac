---
scenario:
  name: guard
  test_sequence: [create, verify, destroy]
