---
scenario:
  name: pickup
  test_sequence: [create, verify, destroy]
