import sys


def main() -> None:
    try:
        from perimeter.cli.main import run  # inside the try, since Ctrl-C can come during an import

        run()
    except KeyboardInterrupt:
        sys.exit("Interrupted.")


if __name__ == "__main__":
    main()
