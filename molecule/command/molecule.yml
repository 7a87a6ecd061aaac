---
scenario:
  name: command
