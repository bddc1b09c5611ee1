"""The Sound page."""
