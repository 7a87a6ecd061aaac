---
scenario:
  name: faults
  test_sequence: [create, verify, destroy]
