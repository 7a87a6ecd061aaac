---
scenario:
  name: refused
  test_sequence: [create, prepare, verify, destroy]
