"""Serve the ITMSC page."""

from demo.server import main

if __name__ == "__main__":
    main()
