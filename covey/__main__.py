"""The process's entry point."""

import gc


def run() -> None:
    # Most commands end before a collection could pay for itself, and nothing needs one at exit.
    gc.set_threshold(100_000)
    from covey.cli.main import main

    try:
        main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    run()
