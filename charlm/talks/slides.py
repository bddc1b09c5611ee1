"""What a talk is made of, and its JSON form."""

import uuid
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from charlm.errors import CharlmError

FORMAT = 1
MOST_SLIDES = 200
LONGEST_TITLE = 100
LONGEST_NOTE = 400

Page = Literal[
    "train", "shapes", "attention", "softmax", "normalization", "sample", "data", "embeddings", "health", "compare"
]
PAGES: tuple[str, ...] = get_args(Page)  # in the order of the navigation
Key = Annotated[str, StringConstraints(pattern=r"^[\w.\-]{1,60}$")]


def new_id() -> str:
    return uuid.uuid4().hex[:8]


class Slide(BaseModel, frozen=True):
    id: Key = Field(default_factory=new_id)
    title: str = Field(max_length=LONGEST_TITLE)
    note: str = Field(default="", max_length=LONGEST_NOTE)
    page: Page
    params: dict[Key, str] = {}  # the query parameters of the view
    controls: list[Key] = []  # those that stay live while presenting
    labels: dict[Key, str] = {}  # of all the controls that the view had

    def mentions(self, run_id: str) -> bool:
        """Pages name runs under keys of their own, one by one or joined by commas."""
        return any(run_id in value.split(",") for value in self.params.values())

    def with_runs(self, new_ids: dict[str, str]) -> "Slide":
        params = {k: ",".join(new_ids.get(part, part) for part in value.split(",")) for k, value in self.params.items()}
        return self.model_copy(update={"params": params})


class Talk(BaseModel):
    format: int = FORMAT
    title: str = Field(max_length=LONGEST_TITLE)
    slides: list[Slide] = []


class _Version(BaseModel):
    format: int = FORMAT


def parse(content: bytes, name: str) -> Talk:
    """A talk from the JSON in the file called `name`."""
    try:
        if (version := _Version.model_validate_json(content).format) > FORMAT:
            raise CharlmError(f"{name} is from a newer charlm (talk format {version}; this one reads {FORMAT}).")
        talk = Talk.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise CharlmError(f"{name} is not a readable talk ({place}: {first['msg']}).") from None
    if len(talk.slides) > MOST_SLIDES:
        raise CharlmError(f"A talk can have at most {MOST_SLIDES} slides.")
    if len({slide.id for slide in talk.slides}) < len(talk.slides):
        raise CharlmError(f"Two slides of {talk.title} have the same id.")
    return talk
