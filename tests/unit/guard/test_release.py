"""A release that is deleted under a worker, and a queue:restart that comes after the deploy was followed."""

import pytest


@pytest.mark.parametrize(
    ("deleted", "expected"),
    [("app/Console/Kernel.php", True), ("storage/view.php", False), ("app/Support/Row.php", False)],
)
def test_a_release_is_deleted_once_a_file_that_was_loaded_is_gone(php, deleted, expected):
    found = php(f"""
        touch('storage/view.php');
        require 'storage/view.php';
        mkdir('../next');
        link('artisan', '../next/artisan');
        putenv('QUEUE_WORKERS_PATH=' . realpath('../next'));
        $release = new Release(getcwd());
        $before = $release->isDeleted();
        unlink('{deleted}');
        return [$before, $release->isDeleted()];
    """)
    assert found == [False, expected]


@pytest.mark.parametrize(
    ("times", "since", "shown"),
    [
        ([None, None, 1005, 1005, 1009], "", [None, None, None, None, 1009]),
        (["500", "1005", "1009"], "", ["500", "500", "1009"]),
        ([1001, 1005], "", [1001, 1005]),
        ([500, 1121], "", [500, 1121]),
        ([500, 1005], "config", [500, 1005]),
        ([500, 1005], "deploy", [500, 1005]),
    ],
)
def test_only_the_deploys_own_restart_is_kept_from_a_worker(php, times, since, shown):
    listed = repr(times).replace("None", "null")
    found = php(f"""
        $_SERVER['REQUEST_TIME'] = filemtime('.env') + {0 if since == "config" else 1};
        putenv('QUEUE_WORKERS_PATH=' . {"'/'" if since == "deploy" else "getcwd()"});
        return array_map([new RestartSignal(1000, new Release(getcwd())), 'toShow'], {listed});
    """)
    assert found == shown
