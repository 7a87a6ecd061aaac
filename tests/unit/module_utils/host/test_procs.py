import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from plugins.module_utils.host.procs import read_process


@pytest.mark.skipif(os.getuid() != 0, reason="It needs a second user.")
def test_a_look_into_another_users_process_leaves_other_threads_their_rights(tmp_path):
    (private := tmp_path / "private").touch(0o600)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user="nobody", cwd="/") as cat, ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()  # a thread that began within the look would inherit it
        proc = read_process(cat.pid)
        with proc._as_its_user():
            assert pool.submit(private.read_text).result() == ""
            with pytest.raises(PermissionError):
                private.read_text()
        assert (proc.directory(), private.read_text()) == ("/", "")
