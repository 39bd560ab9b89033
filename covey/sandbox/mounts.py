"""The file system that a confined process sees: an empty one, plus what is listed here."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from glob import glob
from pathlib import Path

_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /opt /nix/store /run/current-system/sw /var/lib/texmf"
# The rest of /etc holds password hashes, private keys and tokens.
_ETC = """
    alternatives ca-certificates crypto-policies fonts group hosts java* ld.so.* locale.alias localtime magic
    mime.types nsswitch.conf os-release papersize passwd perl pki/ca-trust pki/tls/cert.pem pki/tls/certs protocols
    python3* resolv.conf services ssl/cert.pem ssl/certs ssl/openssl.cnf terminfo texmf timezone
"""


class Access(Enum):
    EMPTY = "--tmpfs"
    READ = "--ro-bind"
    WRITE = "--bind"


def system_paths() -> list[Path]:
    patterns = [*_SYSTEM.split(), *(f"/etc/{name}" for name in _ETC.split())]
    return [Path(found) for pattern in patterns for found in glob(pattern)]


def view(*, readable: Iterable[Path], hidden: Sequence[Path], tree: Path) -> dict[Path, Access]:
    """The rule for each path. Where one lies in another, the deeper one's holds."""
    wanted = {path: Access.READ for path in (*readable, tree / ".git") if path.exists()}
    sources = {path: path.resolve() for path in wanted}
    for secret in (path.resolve() for path in hidden if path.is_dir()):
        for path, source in sources.items():
            if secret.is_relative_to(source):
                wanted[path / secret.relative_to(source)] = Access.EMPTY
    return wanted | {tree: Access.WRITE}


def arguments(rules: Mapping[Path, Access]) -> list[str]:
    """bubblewrap's options for a view, with an empty home folder and /tmp."""
    wanted = {path: Access.EMPTY for path in (Path.home(), Path("/tmp")) if path != Path("/")} | dict(rules)
    options = ["--proc", "/proc", "--dev", "/dev"]
    for path, access in sorted(wanted.items(), key=lambda mount: len(mount[0].parts)):
        around = next((wanted[parent] for parent in path.parents if parent in wanted), None)
        if access is Access.EMPTY and path.is_file():
            options += ["--dev-bind", "/dev/null", str(path)]
        elif access is Access.EMPTY:
            options += [access.value, str(path)]
        elif access is not around:
            options += [access.value, str(path), str(path)]
    return options
