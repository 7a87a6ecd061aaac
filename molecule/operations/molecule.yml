---
scenario:
  name: operations
