"""What does a managed role's work: an API, a coding program or a command."""

from covey.runtimes.drivers import driver, lacks_login

__all__ = ["driver", "lacks_login"]
