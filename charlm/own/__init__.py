"""A model that the user wrote: reading its file, trusting it, building it and checking it."""
