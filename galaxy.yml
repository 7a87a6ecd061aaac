---
namespace: stoker
name: laravel
version: 1.2.0
readme: README.md
authors:
  - The stoker.laravel maintainers
description: Laravel queue workers and Horizon under Supervisor, with configs that would lose or repeat a job refused.
license_file: LICENSE
tags: [application, linux, laravel, supervisor, horizon, queue]
dependencies: {}
repository: https://example.com/PLACEHOLDER/stoker.laravel # a placeholder: replace it before publishing
build_ignore:
  - .*
  - "*.tar.gz"
  - "*/__pycache__"
  - "*.retry"
  - Makefile
  - ansible.cfg
  - benchmarks
  - collections
  - group_vars
  - host_vars
  - hosts*
  - inventor*
  - examples
  - molecule
  - pyproject.toml
  - requirements-dev.txt
  - site.yml
  - tests
  - tools
  - venv
  - env
