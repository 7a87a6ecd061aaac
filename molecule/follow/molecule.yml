---
scenario:
  name: follow
  test_sequence: [create, verify, destroy]
