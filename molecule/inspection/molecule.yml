---
scenario:
  name: inspection
  test_sequence: [create, verify, destroy]
