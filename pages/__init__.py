"""A folder a page: `page.py` is its outline, and beside it stand the parts that only it uses."""
