"""Telling a sound file by its name."""

READABLE = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
UNREADABLE = (".m4a", ".aac", ".wma", ".amr")  # these get a sentence about sound, and not one about text
SUFFIXES = READABLE + UNREADABLE
CONVERT = "save it as WAV, FLAC, OGG or MP3"


def is_sound(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)
