---
scenario:
  name: deaths
  test_sequence: [create, verify, destroy]
