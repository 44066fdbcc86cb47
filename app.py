"""Serve the ITMSC page."""

from demo.start import main

if __name__ == "__main__":
    main()
