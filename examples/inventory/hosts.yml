---
queues:
  hosts:
    worker1.example.com:
    worker2.example.com:
  vars:
    ansible_user: deploy
