---
- name: Search each host
  stoker.laravel._search_jobs:
  register: queue_jobs_search
  when: query('ansible.builtin.varnames', '^queue_(workers|jobs)_apps$') | length > 0

- name: Show the attempts  # noqa: run-once[task]
  stoker.laravel._jobs:
  run_once: true
  register: queue_jobs_result

- name: Fail if a history could not be searched
  stoker.laravel._fail:
    msg: The report lacks attempts of this host. Its error lines tell why.
  when: queue_jobs_search is not skipped and not queue_jobs_search.whole
