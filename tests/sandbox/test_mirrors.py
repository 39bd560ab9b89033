"""`setup` gets the way to the user's registries, and none of their other logins."""

import os
from pathlib import Path

from covey.sandbox import mirrors, toolchains


def write(path, text, mode=0o600):
    file = Path.home() / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(mode)
    return file


def everything(found):
    files = [Path(found.env[name]) for name in ("NETRC", "NPM_CONFIG_USERCONFIG")]
    files += [path for path in found.readable if path.is_file() and path.is_relative_to(Path.home())]
    return "\n".join([*found.env.values(), found.cargo_config, *map(Path.read_text, files)])


def test_only_the_logins_of_registries_that_are_installed_from_are_passed_on(tmp_path):
    certificate = write("company/ca.pem", "")
    write(".config/pip/pip.conf", f"[global]\nindex-url = https://py.example/simple\ncert = {certificate}\n")
    write(".netrc", "machine py.example login me password for-pip\nmachine git.example login me password PRIVATE\n")
    write(
        ".npmrc",
        "registry=https://js.example/\n//js.example/:_authToken=${MIRROR_TOKEN}\n//scoped.example/:_authToken=for-scope\n"
        "//publish.example/:_authToken=PRIVATE\ncache=/PRIVATE\n",
    )
    write(".cargo/config.toml", '[registry]\ntoken = "PRIVATE"\n[source.crates-io]\nreplace-with = "company"\n')
    environ = {**os.environ, "MIRROR_TOKEN": "for-npm", "HTTPS_PROXY": "http://me:for-proxy@proxy.example"}
    environ |= dict.fromkeys(("UV_PUBLISH_TOKEN", "NPM_TOKEN", "CARGO_REGISTRY_TOKEN", "GITHUB_TOKEN"), "PRIVATE")
    found = mirrors.of_this_machine(environ, tmp_path, "@shop:registry=https://scoped.example/\n")
    given = everything(found)
    assert "PRIVATE" not in given
    assert all(needed in given for needed in ("for-pip", "for-npm", "for-scope", "for-proxy", "company", "py.example"))
    assert certificate in found.readable
    assert found.masked("for-pip for-npm for-scope for-proxy") == "*** *** *** ***"


def test_a_token_for_npms_own_registry_stays_out(tmp_path):
    write(".npmrc", "registry=https://npmjs.example/\n//npmjs.example/:_authToken=PRIVATE\n")
    assert "PRIVATE" not in everything(mirrors.of_this_machine(os.environ, tmp_path))


def test_a_tool_in_the_home_folder_is_readable_without_what_lies_beside_it():
    tools = [write(path, "#!/bin/sh\n", 0o755) for path in (".cargo/bin/cargo", ".local/bin/uv", "bin/make")]
    private = [write(path, "") for path in (".cargo/credentials.toml", ".local/share/keyring", "bin/deploy")]
    granted = toolchains.paths([], {"PATH": os.pathsep.join(str(tool.parent) for tool in tools)})
    assert all(any(map(tool.is_relative_to, granted)) for tool in tools)
    assert not any(file.is_relative_to(path) for file in private for path in granted)


def test_a_tool_is_readable_by_the_path_that_its_link_names():
    write("sdk/1.2/go/bin/go", "#!/bin/sh\n", 0o755)
    current = Path.home() / "sdk/current"
    current.symlink_to("1.2")
    (current / "bin").mkdir()
    (current / "bin/go").symlink_to("../go/bin/go")
    assert current / "go/bin" in toolchains.paths([], {"PATH": str(current / "bin")})
