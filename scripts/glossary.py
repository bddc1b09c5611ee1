"""Write docs/glossary.md from the terms that the app explains: `python -m scripts.glossary`."""

from scripts import settings_doc
from viz.terms import TOPICS

FILE = settings_doc.FILE.with_name("glossary.md")
TOP = """\
# Glossary

<!-- Written by `python -m scripts.glossary`, from viz/terms.py. -->

In the app, point at a word with a dotted line under it to see its meaning. **Formulas, terms and source**, at the foot
of each page, lists the terms of that page's pictures. Each [setting](settings.md) is explained beside its control.
"""


def page() -> str:
    tables = {topic: settings_doc.table(("Term", "Means"), terms.items()) for topic, terms in TOPICS.items()}
    return TOP + "".join(f"\n## {topic}\n\n{table}\n" for topic, table in tables.items())


if __name__ == "__main__":
    FILE.write_text(page(), encoding="utf-8", newline="\n")
