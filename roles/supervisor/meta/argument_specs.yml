---
argument_specs:
  main:
    short_description: Install and start Supervisor, with a stop that lets jobs finish
    description:
      - Installs the distribution's package, and starts and enables its service, with or without systemd.
      - Adds a systemd drop-in that drains all programs together, before the local databases stop.
      - Restarts nothing and leaves every program as it is. Needs root, and takes no variables.
      - The C(queue_workers) role imports this one.
