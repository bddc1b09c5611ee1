"""A corpus from one file's bytes."""

from charlm.data.reading import File, ReadAs, read_files


def read_corpus(content, filename, *options, **named):
    return read_files([File(filename, content)], ReadAs(*options, **named))
