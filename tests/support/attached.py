"""A team with an attached critic, and the ways in which such a role takes its turn."""

from covey.operations import ja as ja_operations
from covey.operations import role_verbs
from covey.protocol.alerts.notice import Notice
from covey.protocol.tasks.task import Task
from covey.protocol.turns import keyboard

KRYTYK = {"runtime": "attached", "tag": "KR", "writes": ["raporty/**"]}
NO_TODO = {"scripts/checks/todo": '#!/bin/sh\n! grep -H TODO "$@" /dev/null\n'}


def ja(team, *args, **options):
    return ja_operations.go(team.ws, *args, **options)


def verb(team, name, **arguments):
    return role_verbs.act(lambda: team.ws, name, arguments)


def pull(team):
    team.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")


def set_line(team, holder):
    text = team.read("STAN.md")
    team.write("STAN.md", keyboard.with_holder(text, "", holder, keyboard.parse(text)[""].mark))


def hand_over(team, text="A report.\n", to="dyspozytor", subject="[KR] The report", push=True):
    """A whole turn with git alone."""
    if push:
        pull(team)
    team.write("raporty/1.md", text)
    set_line(team, to)
    team.commit(subject, push=push)


def save(team, path, text):
    """The author's editor writes a file, and covey picks it up."""
    team.write(path, text)
    team.ws.catch_up(thorough=True)


def orders(team):
    return [(task.role, task.title, task.state) for task in sorted(team.records(Task), key=lambda task: task.seq)]


def notices(team):
    return [notice.body for notice in team.records(Notice)]
