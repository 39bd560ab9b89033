"""The downloads of one repository's `setup`. They are apart from the user's own caches, which no role can reach."""

from pathlib import Path

_NEEDED_AFTERWARDS = {
    "CARGO_HOME": "cargo",
    "GOMODCACHE": "go",
    "UV_PYTHON_INSTALL_DIR": "pythons",
    "COREPACK_HOME": "corepack",
    "PNPM_HOME": "pnpm",
    "PRE_COMMIT_HOME": "pre-commit",
    "PLAYWRIGHT_BROWSERS_PATH": "playwright",
    "CYPRESS_CACHE_FOLDER": "cypress",
    "PUPPETEER_CACHE_DIR": "puppeteer",
}
"""These tools use their downloads where they lie."""
_ONLY_FOR_SETUP = {
    "XDG_CACHE_HOME": "other",
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
}


def cache_home() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("covey")


def packages_home() -> Path:
    return cache_home() / "packages"


class PackageCaches:
    """Each folder is mounted by itself, so that `setup` cannot put a link in its place."""

    def __init__(self, key: str) -> None:
        self._home = packages_home() / key
        self.cargo = self._home / _NEEDED_AFTERWARDS["CARGO_HOME"]

    def for_setup(self) -> dict[str, Path]:
        """By the variable that names each. `setup` may write them."""
        folders = {name: self._home / folder for name, folder in (_NEEDED_AFTERWARDS | _ONLY_FOR_SETUP).items()}
        for folder in folders.values():
            folder.mkdir(parents=True, exist_ok=True)
        return folders

    def for_use(self) -> dict[str, Path]:
        """Those that the tests and the role's shell read."""
        return {name: self._home / folder for name, folder in _NEEDED_AFTERWARDS.items()}

    def stamp(self) -> int:
        """Changes when the caches are deleted."""
        marker = self._home / "made"
        if not marker.exists():
            self._home.mkdir(parents=True, exist_ok=True)
            marker.touch()
        return marker.stat().st_mtime_ns
