"""What stands in place of a run whose code came from someone else: that code, and the button that lets it run."""

import streamlit as st

from charlm.own import trust
from charlm.own.code import Code

WARNING = (
    "This run holds code that you have not trusted, so none of it has run. "
    "Code can do anything that you can do on this computer: read it first."
)


def offer(code: Code, height: int = 380) -> None:
    st.code(code.source, language="python", line_numbers=True, wrap_lines=True, height=height)
    key = f"trust-{code.hash}"  # a click counts only for the code that stood above it
    st.button("Trust this code", icon=":material/verified_user:", key=key, on_click=trust.trust, args=(code,))
