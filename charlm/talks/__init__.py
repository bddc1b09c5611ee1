"""Talks: lists of views of the app, each with a title and a note."""
