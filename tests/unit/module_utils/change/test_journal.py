"""What a change replaced."""

from plugins.module_utils.change.journal import Journal
from plugins.module_utils.host import files
from plugins.module_utils.model import paths


def test_only_what_changes_is_noted(server):
    kept, dropped = files.read(paths.LAUNCHER), files.read(paths.program_file("shop-worker"))
    journal, new = Journal.open("shop"), paths.program_file("shop-mail")
    journal.record({kept["path"]: kept, dropped["path"]: None, new: dropped | {"path": new}})
    assert journal.previous == {dropped["path"]: dropped, new: None}
    assert (journal.previous_text(new), journal.previous_text(kept["path"])) == (None, kept["text"])


def test_what_an_unfinished_run_noted_stays(server):
    first = files.read(paths.program_file("shop-worker"))
    for text in ("second", "third"):
        wanted = first | {"text": text}
        files.write(Journal.open("shop").record({first["path"]: wanted}))
        files.write(wanted)
    assert Journal.open("shop").previous == {first["path"]: first}


def test_it_is_private_and_goes_when_it_is_closed(server):
    files.write(Journal("shop").record({}))
    assert (files.unfinished(), files.read(paths.journal_file("shop"))["mode"]) == (["shop"], 0o600)
    Journal("shop").close()
    assert files.unfinished() == []
