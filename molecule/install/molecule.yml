---
scenario:
  name: install
  test_sequence: [create, prepare, verify, destroy]
