"""Sound: reading it, and making token ids of it."""
