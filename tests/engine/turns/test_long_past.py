"""A turn does not go through all of a long past again."""

from covey.engine.turns.briefs import originals
from covey.protocol import record
from covey.protocol.tasks import backlog
from covey.protocol.tasks.task import State, Task
from covey.store.cache.database import Cache
from tests.engine.turns.briefs.test_originals import edit, translated
from tests.support.store import WORK
from tests.support.waiting import act, begin


def test_a_task_is_indexed_again_only_when_its_words_change(make_team, monkeypatch):
    team = make_team({"a": WORK})
    id = team.add("Ferry")
    indexed = []
    reindex = Cache._reindex
    monkeypatch.setattr(Cache, "_reindex", lambda *args: indexed.append(args) or reindex(*args))
    team.ws.transact(lambda draft: backlog.note(draft, draft.get(Task, id), "a", "The lighthouse"))
    team.ws.transact(lambda draft: backlog.move(draft, draft.get(Task, id), State.CANCELLED))
    team.ws.transact(lambda draft: backlog.save(draft, draft.get(Task, id), title="Bridge"))
    assert len(indexed) == 2
    with team.ws.read() as snapshot:
        found = [len(snapshot.search(Task, [word])) for word in ("lighthouse", "bridge", "ferry", "cancelled")]
    assert found == [1, 1, 0, 0]


def test_only_new_versions_of_translations_are_read_unless_history_was_rewritten(make_team, monkeypatch):
    team = translated(make_team)
    edit(team, "book/01.md", "świcie", "zmierzchu")
    before = team.head()
    team.add()
    begin(team)
    team.write("book/en/01.md", "The ferry left at dusk.\n")
    act(team, "done")
    read = []
    with_edits = originals.turn_commits.with_edits
    monkeypatch.setattr(originals.turn_commits, "with_edits", lambda *args: read.append(args[1]) or with_edits(*args))

    def changed():
        with team.ws.read() as snapshot:
            return list(originals.changed(team.ws.store.objects, snapshot, snapshot.team.role("a")))

    assert changed() == changed() == [] and list(map(len, read)) == [1, 0]
    team.git("reset", "-q", "--hard", before)
    assert changed() == ["book/01.md"]


def test_a_full_folder_goes_on_in_another(make_team, monkeypatch):
    monkeypatch.setattr(record, "FULL_FOLDER", 2)
    team = make_team({"a": WORK})
    team.clock.start = team.clock()
    ids = [team.add() for _ in range(4)]
    month = f"{team.clock():%Y-%m}"
    folders = [task.path.split("/")[1] for task in team.records(Task)]
    assert folders == [month, month, f"{month}_part001", f"{month}_part002"]
    team.dispatch()
    assert team.read("out/done.md").split() == ids and "_part002/" in team.turns()[-1].path
