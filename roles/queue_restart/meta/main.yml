---
galaxy_info:
  author: The stoker.laravel maintainers
  description: Move workers and Horizon to the new release after a deploy
  license: MIT
  min_ansible_version: "2.16"
  platforms:
    - name: Ubuntu
    - name: Debian
dependencies: []
