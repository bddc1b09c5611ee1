"""A run is a folder, shared by the app, the command line and Python. Listing runs loads neither torch nor pandas."""
