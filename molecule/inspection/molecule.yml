---
scenario:
  name: inspection
  test_sequence: [create, prepare, verify, destroy]
