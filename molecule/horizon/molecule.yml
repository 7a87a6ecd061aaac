---
scenario:
  name: horizon
