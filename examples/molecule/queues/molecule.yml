---
# Copy this folder to molecule/queues in your Laravel project, and put your own variables below.
# It needs Docker, molecule, the collections stoker.laravel and community.docker, and an app with vendor/ and a .env.
prerun: false
platforms:
  - name: queues
provisioner:
  name: ansible
  inventory:
    host_vars:
      queues:
        ansible_connection: community.docker.docker
        ansible_host: molecule-queues
        ansible_python_interpreter: /usr/bin/python3
        image: ${QUEUES_IMAGE:-ubuntu:24.04}
        network: ${QUEUES_NETWORK:-bridge}
        app_folder: ${MOLECULE_PROJECT_DIRECTORY}
        queue_workers_apps:
          - name: shop
            path: /srv/shop
            user: www-data
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
