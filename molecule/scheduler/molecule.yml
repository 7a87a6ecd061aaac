---
scenario:
  name: scheduler
  test_sequence: [create, verify, destroy]
