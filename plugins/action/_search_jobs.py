"""Search one host's job history. A failure is returned, not raised, so that it has its place in the report."""

from __future__ import annotations

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ..module_utils.model.errors import StokerError
from ..plugin_utils.action import Action
from ..plugin_utils.output.report import Result
from ..plugin_utils.server import Call
from ..plugin_utils.variables.job_search import ROLE, read_search


class ActionModule(Action):
    compares_hosts = True

    def act(self) -> Result:
        own = self.role_settings(ROLE)
        search, limit = read_search(own)
        answers, error = [], None
        try:
            answers = self.call(Call.JOBS, self.target(own["apps"]), search, limit)
        except (StokerError, AnsibleError) as problem:
            error = "It is unreachable. " * isinstance(problem, AnsibleConnectionFailure) + str(problem).strip()
        is_whole = error is None and not any(each["error"] for each in answers)
        return {"changed": False, "answers": answers, "error": error, "whole": is_whole}
