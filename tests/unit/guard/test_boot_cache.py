"""The cache of compiled PHP never serves what is no longer in a file, and stays out of a PHP that is set otherwise."""

import fcntl
import json
import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import wait_for
from plugins.module_utils.model import paths
from plugins.plugin_utils.plan.runtime import runtime_files

ENTRY = """<?php
namespace Stoker\\Guard;
foreach (['Opcache', 'CompiledFiles', 'BootCache'] as $name) {{ require "{guard}/$name.php"; }}
set_error_handler(function ($level) {{ $GLOBALS['compiled'] |= $level === E_DEPRECATED; }});
$compiled = 0;
BootCache::open('{cache}', ! getenv('READ_ONLY'));
$said = require 'source.php';
eval(getenv('BOOTING'));
BootCache::close();
$after = eval(getenv('AFTER'));
echo json_encode(['said' => $said, 'compiled' => (bool) $compiled, 'after' => $after]);
"""
# PHP warns of this order of parameters only as it compiles.
SOURCE = "<?php function ($a = 1, $b) {}; return 'WORD';"
DATE = 1_600_000_000


class App:
    def __init__(self, root):
        self.cache, self.release, self.entry = root / "cache", root / "releases/1", root / "entry.php"
        self.guard = root / "guard"
        for file in runtime_files():
            if file["path"].startswith(f"{paths.GUARD}/"):
                self.write(self.guard / Path(file["path"]).relative_to(paths.GUARD), file["text"])
        self.cache.mkdir(0o700)
        self.write(self.entry, ENTRY.format(guard=self.guard, cache=self.cache))
        self.deploy("old")

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (DATE, DATE))

    def deploy(self, word, release=None):
        self.write((release or self.release) / "source.php", SOURCE.replace("WORD", word))

    def boot(self, *options, **env):
        command, env = ["php", *options, self.entry], {"PATH": os.environ["PATH"], **env}
        return json.loads(subprocess.run(command, cwd=self.release, env=env, capture_output=True, check=True).stdout)

    def settle(self):
        """Until a fill takes the source, which it does not in the second of a change."""

        def fills():
            (self.cache / "index").unlink(missing_ok=True)
            self.boot()
            return self.compiled()

        wait_for(fills)

    def compiled(self):
        return sorted(str(path).partition("/releases/")[2] for path in self.cache.rglob("*.bin"))


@pytest.fixture
def app():
    """A fill takes two nested folders that change for a move, and any other pytest changes those above `tmp_path`."""
    with tempfile.TemporaryDirectory() as folder:
        yield App(Path(folder))


@pytest.fixture
def warm(app):
    app.settle()
    return app


def test_a_second_boot_compiles_nothing(warm):
    assert warm.boot() == warm.boot(READ_ONLY="1") == {"said": "old", "compiled": False, "after": False}


@pytest.mark.parametrize("env", [{}, {"READ_ONLY": "1"}])
def test_a_file_that_keeps_its_date_size_and_inode_is_read_again(warm, env):
    warm.deploy("new")
    assert warm.boot(**env)["said"] == "new"


def test_an_older_release_that_takes_the_path_is_read_again(app):
    app.deploy("new", other := app.release.with_name("prepared"))
    app.settle()
    app.release.rename(app.release.with_name("gone"))
    other.rename(app.release)
    assert app.boot()["said"] == "new"


@pytest.mark.parametrize(
    "deploy",
    [
        f"copy('../2/source.php', 'source.php'); touch('source.php', {DATE});",
        "rename('../1', '../gone'); rename('../2', '../1');",
    ],
)
def test_a_deploy_during_the_fill_leaves_nothing_old(app, deploy):
    app.deploy("new", app.release.with_name("2"))
    app.settle()
    (app.cache / "index").unlink()
    assert app.boot(BOOTING=deploy)["said"] == "old"
    assert app.boot()["said"] == "new"


def test_what_a_killed_fill_has_left_is_not_used(warm):
    (warm.cache / "index").unlink()
    with pytest.raises(subprocess.CalledProcessError):
        warm.boot(BOOTING="posix_kill(getmypid(), 9);")
    assert warm.compiled()
    warm.deploy("new")
    assert [warm.boot(READ_ONLY="1")["said"], warm.boot()["said"]] == ["new", "new"]


def test_code_that_is_loaded_after_the_boot_is_read_from_its_file(warm):
    job = "file_put_contents('source.php', str_replace('old', 'new', file_get_contents('source.php')));"
    assert warm.boot(AFTER=f"{job} touch('source.php', {DATE}); return require 'source.php';")["after"] == "new"


def test_only_a_fill_writes_and_only_one_release_is_kept(warm):
    warm.write(warm.release / "more.php", "<?php")
    warm.boot(BOOTING="require 'more.php';")
    assert warm.compiled() == ["1/source.php.bin"]
    warm.release = warm.release.with_name("2")
    warm.deploy("new")
    warm.boot(READ_ONLY="1")
    assert warm.compiled() == ["1/source.php.bin"]
    warm.boot()
    assert "1/source.php.bin" not in warm.compiled()


def test_a_boot_goes_on_without_a_fill_that_hangs(warm):
    warm.write(warm.cache / "index", "")  # as a fill that began long ago has left it
    with (warm.cache / "index").open() as index:
        fcntl.flock(index, fcntl.LOCK_EX)
        assert warm.boot() == {"said": "old", "compiled": True, "after": False}


def test_a_php_that_compiles_otherwise_does_not_use_it(warm):
    assert warm.boot("-d", "disable_functions=exec", READ_ONLY="1")["compiled"]


def test_a_php_that_is_not_stock_is_left_as_it_is(warm):
    warm.write(prepended := warm.release / "prepended.php", "<?php")
    ways = ["-n", "-dopcache.enable_cli=0", "-dopcache.memory_consumption=256", "-ddisable_functions=pcntl_exec"]
    for way in [*ways, "-dopen_basedir=/", f"-dauto_prepend_file={prepended}"]:
        booted = warm.boot(way, AFTER="return (string) ini_get('opcache.file_cache');")
        assert booted == {"said": "old", "compiled": True, "after": ""}, way


def test_with_no_folder_the_app_boots_all_the_same(app):
    app.cache.rmdir()
    assert app.boot()["said"] == "old"


@pytest.mark.parametrize("env", [{"a.b c": "1"}, {"PHP_INI_SCAN_DIR": ":/nowhere"}])
def test_the_app_sees_its_own_environment_and_command_line(app, env):
    asked = """return [getenv() + [getenv('a.b c')], array_keys($_SERVER), file_get_contents('/proc/self/cmdline'),
        ini_get('opcache.file_cache')];"""
    *restarted, folder = app.boot("-dmemory_limit=1G", AFTER=asked, **env)["after"]
    app.cache.rename(app.cache.with_name("gone"))
    variables, names, command, _ = app.boot("-dmemory_limit=1G", AFTER=asked, **env)["after"]
    assert (folder, restarted[0], sorted(restarted[1])) == (str(app.cache), variables, sorted(names))
    assert restarted[2].split("\0")[1:] == command.split("\0")[1:]


def test_a_boot_that_waits_to_fill_checks_a_stale_index_only_once(warm):
    warm.deploy("new")
    counting = "namespace Stoker\\Guard; function hash_file(...$given) { $GLOBALS['reads'][] = 1; return ''; }"
    warm.write(warm.entry, warm.entry.read_text().replace("namespace Stoker\\Guard;", counting))
    with (warm.cache / "index").open() as index:
        fcntl.flock(index, fcntl.LOCK_SH)  # a boot that began before the deploy
        assert warm.boot(AFTER="return $GLOBALS['reads'];") == {"said": "new", "compiled": True, "after": [1]}


def test_a_file_that_the_filling_boot_writes_twice_is_read_twice(warm):
    (warm.cache / "index").unlink()
    booting = """foreach ([1, 2] as $n) { file_put_contents('n', "<?php return $n;"); $made[] = require 'n'; }"""
    assert warm.boot(BOOTING=booting, AFTER="return $made;")["after"] == [1, 2]


def test_what_a_fork_of_the_fill_compiles_later_is_not_used(warm):
    warm.write(warm.release / "more.php", "<?php return 'old';")
    (warm.cache / "index").unlink()
    fork = "if (! pcntl_fork()) { while (! file_exists('go')) { usleep(1000); } require 'more.php'; exit; }"
    warm.boot(BOOTING=fork, AFTER="touch('go'); pcntl_wait($status);")
    warm.write(warm.release / "more.php", "<?php return 'new';")
    assert warm.boot(BOOTING="$more = require 'more.php';", AFTER="return $more;")["after"] == "new"


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_compiled_files_that_are_lost_or_damaged_are_made_again(warm, damage):
    damage(next(warm.cache.rglob("source.php.bin")))
    assert [warm.boot()["said"], warm.boot()["said"]] == ["old", "old"]
    assert warm.compiled()


def test_a_folder_that_others_may_write_is_not_used(warm):
    warm.cache.chmod(0o777)
    assert warm.boot()["compiled"]


def test_a_boot_that_hangs_on_old_code_is_waited_for_only_once(warm):
    warm.deploy("new")
    counting = "namespace Stoker\\Guard; function usleep() { $GLOBALS['naps'] = true; sleep(1); }"
    warm.write(warm.entry, warm.entry.read_text().replace("namespace Stoker\\Guard;", counting))
    with (warm.cache / "index").open() as index:
        fcntl.flock(index, fcntl.LOCK_SH)
        assert warm.boot(AFTER="return isset($naps);")["after"]
        os.utime(index.name, (DATE, DATE))
        assert warm.boot(AFTER="return isset($naps);") == {"said": "new", "compiled": True, "after": False}


def test_programs_that_compile_otherwise_do_not_fill_it_in_turns(warm):
    os.utime(index := warm.cache / "index")
    filled = index.read_text()
    assert warm.boot("-ddisable_functions=exec")["compiled"]
    assert index.read_text() == filled
    os.utime(index, (DATE, DATE))
    warm.boot("-ddisable_functions=exec")
    assert not warm.boot("-ddisable_functions=exec")["compiled"]
