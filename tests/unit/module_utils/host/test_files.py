import os
import tempfile

from plugins.module_utils.host import files


def test_a_draft_that_the_folders_owner_swaps_for_a_link_leads_root_nowhere(tmp_path, monkeypatch):
    (private := tmp_path / "private").touch(0o600)
    make = tempfile.mkstemp

    def make_and_swap(**options):
        descriptor, name = make(**options)
        os.unlink(name)
        os.symlink(private, name)
        return descriptor, name

    monkeypatch.setattr(tempfile, "mkstemp", make_and_swap)
    files.write({"path": f"{tmp_path}/shop.prom", "text": "", "mode": 0o644, "owner": str(os.getuid())})
    assert private.stat().st_mode & 0o777 == 0o600
