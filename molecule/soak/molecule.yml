---
scenario:
  name: soak
  test_sequence: [create, verify, destroy]
