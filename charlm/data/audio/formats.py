"""Telling a sound file by its name."""

READABLE = (".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc", ".caf")
# These get a sentence about sound, and not one about text.
UNREADABLE = (".m4a", ".m4b", ".aac", ".wma", ".amr", ".3gp", ".webm", ".weba", ".mp4", ".mov")
SUFFIXES = READABLE + UNREADABLE
CONVERT = "save it as WAV, FLAC, OGG or MP3"


def is_sound(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def is_readable(name: str) -> bool:
    return name.lower().endswith(READABLE)
