"""What can be done to installed apps. It runs as root on the server, and needs neither a controller nor Ansible.

Each operation takes a `plan.selection.Target`, and raises StokerError with a text for the operator.

    control.control(Verb.RESTART, {"only": ["shop"]})   # also DEPLOY, START, STOP, PAUSE and RESUME
    validate.validate({"only": ["shop"]}, "/srv/shop/releases/42")
    status.status({})
    failed_jobs.act(FailedJobsVerb.RETRY, {"only": ["shop"]}, {"job": "SendInvoice", "since": "2h"})
    jobs.search({"only": ["shop"]}, {"outcome": "failed", "since": "2h"})   # plan.jobs.merge adds the apps up
    logs.tails({"only": ["shop-worker"]}, 20)
"""
