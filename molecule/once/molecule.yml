---
scenario:
  name: once
  test_sequence: [create, prepare, verify, destroy]
