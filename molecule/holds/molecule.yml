---
scenario:
  name: holds
  test_sequence: [create, verify, destroy]
