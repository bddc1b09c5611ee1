"""The figures of the Flow page."""
