"""A team whose turns do what a test tells them, so that there is something to undo."""

ONE = "out/1.md"
CHAPTER = "It began in May 1863. Nobody in the village slept.\n\nBy morning the bridge was gone.\n"


def writers(make_team, roles=None, files=None, **options):
    """The last role is `pisarz`, which `turn` gives its work."""
    roles = (roles or {}) | {"pisarz": 'sh "$COVEY_WORKSPACE/../script"'}
    return make_team(roles, files=files or {ONE: CHAPTER}, **options)


def edit(old, new, path=ONE):
    return f"sed 's/{old}/{new}/' {path} > edited; mv edited {path}"


def turn(team, script, **fields):
    (team.root.parent / "script").write_text(script)
    task = team.add("Work on the chapter", role="pisarz", **fields)
    team.dispatch()
    taken = next(turn for turn in team.turns() if turn.task == task)
    assert taken.state in ("done", "proposed"), taken.body
    return taken
