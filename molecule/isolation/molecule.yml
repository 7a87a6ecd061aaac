---
scenario:
  name: isolation
  test_sequence: [create, verify, destroy]
