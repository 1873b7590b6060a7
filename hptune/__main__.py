import sys


def main() -> None:
    try:
        from hptune.cli import app

        app.main()
    except KeyboardInterrupt:  # during start-up
        sys.exit(130)


if __name__ == "__main__":
    main()
