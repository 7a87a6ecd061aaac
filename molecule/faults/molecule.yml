---
scenario:
  name: faults
  test_sequence: [create, prepare, verify, destroy]
