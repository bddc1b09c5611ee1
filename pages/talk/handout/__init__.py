"""A talk as one HTML file. `recorder` runs the app's own pages, and `document` binds what they drew."""
