---
galaxy_info:
  author: The stoker.laravel maintainers
  description: Run Laravel queue workers and Horizon under Supervisor
  license: MIT
  min_ansible_version: "2.16"
  platforms:
    - name: Ubuntu
    - name: Debian
dependencies: []
