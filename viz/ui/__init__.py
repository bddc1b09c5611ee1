"""The Streamlit parts that the pages share. docs/writing-a-page.md shows how they fit together."""
