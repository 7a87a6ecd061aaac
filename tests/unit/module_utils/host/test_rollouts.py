import os

from plugins.module_utils.host import rollouts
from plugins.module_utils.model import paths


def test_only_what_a_living_run_has_said_last_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "RUN", str(tmp_path))
    (tmp_path / f"{os.getppid()}.rollouts").write_text('[1, [["blog", "blog-worker"]]]')  # its id has gone to another
    rollouts.announce([("shop", "shop-mail"), ("shop", "shop-worker")])
    rollouts.announce([("shop", "shop-mail")])
    assert rollouts.under_way() == {("shop", "shop-mail")}
    rollouts.announce([])
    assert rollouts.under_way() == set()
