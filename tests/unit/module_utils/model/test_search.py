import pytest

from plugins.module_utils.model.errors import StokerError
from plugins.module_utils.model.search import criteria, is_class

NOW = 1_800_000_000  # 2027-01-15 08:00 UTC


@pytest.mark.parametrize(
    "typed",
    [r"App\Jobs\Send", "Send", " send ", r"\App\Jobs\Send::class", r"App\\Jobs\\Send", "App/Jobs/Send", "AppJobsSend"],
)
def test_a_class_as_people_type_it(typed):
    wanted = criteria({"job": typed}, NOW).job
    assert is_class(wanted, r"App\Jobs\Send")
    assert not is_class(wanted, r"App\Jobs\Resend")


def test_a_namespace_is_taken_whole():
    assert not is_class(r"App\Jobs\Send", r"Modules\Shop\App\Jobs\Send")


@pytest.mark.parametrize(
    ("typed", "age"),
    [
        *{"90s": 90, "15m": 900, "2H": 7200, "7 d": 604800, "1h30m": 5400, "999999999d": NOW}.items(),
        *{"2027-01-15": 28800, "2027-01-15T07:30": 1800, "2027-01-15 07:59:30Z": 30}.items(),
        ("2027-01-15T09:00+02:00", 3600),
    ],
)
def test_times(typed, age):
    assert criteria({"since": typed}, NOW).since == NOW - age


def test_outcomes_and_a_uuid():
    uuid = "0198c0de-0000-4000-8000-00000000abcd"
    read = criteria({"outcome": "Timed-Out, timed_out,DIED", "uuid": uuid.upper()}, NOW)
    assert (read.outcomes, read.uuid) == (["timed-out", "died"], uuid)


@pytest.mark.parametrize(
    ("key", "typed", "message"),
    [
        *(("since", each, "--since is .* not a time") for each in ("15", "1M", "-2h", "0s", "1.5h", "2027-02-30", "")),
        *(("since", each, "not a time") for each in ("02:30", "01/02/2027", "20270101", "0000-01-01")),
        ("since", "2027-01-15T08:01", "in the future: it is 2027-01-15 08:00:00 UTC"),
        *(("job", each, "--class is .* not one class") for each in ("\\", "App\\Jobs\\", "Send*", "Send,Sync", "")),
        ("outcome", "failed,lost", "succeeded, released, failed, timed-out, died"),
        ("uuid", "0198c0de", "not a whole uuid"),
    ],
)
def test_refused(key, typed, message):
    with pytest.raises(StokerError, match=message):
        criteria({key: typed}, NOW, "--")
