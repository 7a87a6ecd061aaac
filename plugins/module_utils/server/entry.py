"""What the modules share. A request is one JSON text, so Ansible masks it whole and leaves the answer alone."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..model import StokerError


def serve(answer: Callable[[Any], Any], *, read_only: bool) -> None:
    spec = {"request": {"type": "str", "required": True, "no_log": True}}
    module = AnsibleModule(argument_spec=spec, supports_check_mode=read_only)
    if os.geteuid() != 0:
        module.fail_json(msg="stoker.laravel needs root on the server. Set become: true on the play or the role.")
    try:
        module.exit_json(changed=False, answer=json.dumps(answer(json.loads(module.params["request"]))))
    except StokerError as error:
        module.fail_json(msg=str(error))
