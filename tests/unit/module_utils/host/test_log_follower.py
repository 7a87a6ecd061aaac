import pytest

from plugins.module_utils.host.log_follower import LogFollower
from plugins.module_utils.host.logs import MOST_BYTES


@pytest.fixture
def log(tmp_path):
    (tmp_path / "a.log").write_text("old\n")
    return tmp_path / "a.log"


def add(log, text):
    with log.open("a") as file:
        file.write(text)


def rotate(log, backups=5):
    for number in range(backups, 0, -1):
        if (older := log.with_name(f"a.log.{number - 1}") if number > 1 else log).exists():
            older.replace(log.with_name(f"a.log.{number}"))


def rest(follower):
    return [line for _ in range(10) for line in follower.read().splitlines()]


@pytest.mark.parametrize("backups", [2, 5])
def test_no_line_is_lost_or_repeated_in_several_rotations_between_two_reads(log, backups):
    log.with_name("a.log.1").write_text("older\n")
    follower = LogFollower(str(log), from_start=False)
    assert rest(follower) == ["old"]
    for line in ("one\nt", "wo\n", "three\n"):
        add(log, line)
        rotate(log, backups)
    add(log, "four\n")
    assert rest(follower) == ["one", "two", "three", "four"]


def test_half_a_line_waits_for_its_end_so_that_a_secret_is_whole(log):
    follower = LogFollower(str(log), from_start=True)
    add(log, "hun")
    assert rest(follower) == ["old"]
    add(log, "ter2\n")
    assert rest(follower) == ["hunter2"]


def test_a_log_that_is_emptied_is_read_anew(log):
    follower = LogFollower(str(log), from_start=True)
    rest(follower)
    log.write_text("n\n")
    assert rest(follower) == ["n"]


def test_a_line_with_no_end_is_not_kept_for_ever(log):
    follower = LogFollower(str(log), from_start=True)
    add(log, "x" * 5 * MOST_BYTES)
    assert len(rest(follower)) > 1
    assert len(follower.begun) <= MOST_BYTES


def test_a_link_is_not_followed(log):
    log.with_name("b.log").symlink_to(log)
    with pytest.raises(OSError, match="symbolic"):
        LogFollower(str(log.with_name("b.log")), from_start=True)
