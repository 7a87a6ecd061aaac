---
scenario:
  name: changes
