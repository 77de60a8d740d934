"""`python -m intima_streamer`, the same as `intima`."""

from intima_streamer.cli import main

if __name__ == "__main__":
    main()
