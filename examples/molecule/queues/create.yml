---
- name: Start a server with the app on it
  hosts: all
  gather_facts: false
  tasks:
    - name: Start the container and copy the app
      ansible.builtin.command: "{{ item }}"
      loop:
        - docker run --detach --init --network {{ network }} --name {{ ansible_host }} {{ image }} sleep infinity
        - docker cp {{ app_folder | quote }}/. {{ ansible_host }}:/srv/shop
      delegate_to: localhost
      changed_when: true

    - name: Install Python and PHP, and give the app to its user
      ansible.builtin.raw: |
        set -e
        export DEBIAN_FRONTEND=noninteractive
        command -v php || { apt-get update; apt-get install -y python3 php-cli php-mbstring php-sqlite3 php-xml; }
        chown -R www-data: /srv/shop
      changed_when: true
