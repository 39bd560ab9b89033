import json

import pytest

from tests.support.projects import Repository, coder, projects

RUN_TESTS = "for name in t_*; do sh $name || { echo FAILED tests.sh::$name; failed=1; }; done; exit ${failed:-0}\n"


@pytest.fixture
def shop(tmp_path, make_team):
    def make(files, roles, sandbox=False, **recipe):
        repository = Repository(tmp_path, {"app": "one\n", "tests.sh": RUN_TESTS, "t_app": "grep -q one app", **files})
        lines = "".join(f"    {name}: {json.dumps(value)}\n" for name, value in recipe.items())
        coders = {name: coder(command, sandbox=sandbox) for name, command in roles.items()}
        return make_team(coders, projects(shop=repository) + lines), repository

    return make
