---
scenario:
  name: laravel8
