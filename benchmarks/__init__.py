"""`make bench`: runs over SSH, timed beside a plain playbook."""
