"""What a talk is made of, and its JSON form."""

import re
import uuid
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from charlm.data.store import KEY_LENGTH
from charlm.errors import CharlmError

FORMAT = 2
MOST_SLIDES = 200
LONGEST_TITLE = 100
LONGEST_NOTE = 400

Page = Literal[
    "train",
    "flow",
    "shapes",
    "attention",
    "softmax",
    "normalization",
    "sample",
    "data",
    "embeddings",
    "health",
    "compare",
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
    names: dict[str, str] = {}  # of the user's own runs, experiments and corpus that it shows, by their `values`

    @property
    def data(self) -> str | None:
        """The key of the user's own corpus that it names."""
        named = self.params.get("data", "")
        return named[:KEY_LENGTH] if re.fullmatch(f"[0-9a-f]{{{KEY_LENGTH},64}}", named) else None

    @property
    def values(self) -> list[str]:
        """Pages name runs and experiments under keys of their own, one by one or joined by commas."""
        return [part for value in (*self.params.values(), self.data or "") for part in value.split(",")]

    @property
    def shows(self) -> dict[str, str]:
        """As `names`, with a stand-in for a corpus whose name was not stored."""
        return ({self.data: "a file of the speaker's own"} if self.data else {}) | self.names

    def with_runs(self, new_ids: dict[str, str]) -> "Slide":
        params = {k: ",".join(new_ids.get(part, part) for part in value.split(",")) for k, value in self.params.items()}
        names = {new_ids.get(key, key): name for key, name in self.names.items()}
        return self.model_copy(update={"params": params, "names": names})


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
            raise CharlmError(f"{name} is from a newer charlm (talk format {version}): upgrade to open it.")
        talk = Talk.model_validate_json(content)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise CharlmError(f"{name} is not a readable talk ({place}: {first['msg']}).") from None
    if len(talk.slides) > MOST_SLIDES:
        raise CharlmError(f"A talk can have at most {MOST_SLIDES} slides.")
    if len({slide.id for slide in talk.slides}) < len(talk.slides):
        raise CharlmError(f"Two slides of {talk.title} have the same id.")
    return Talk(title=talk.title, slides=[_from_format_1(slide) if version < 2 else slide for slide in talk.slides])


def _from_format_1(slide: Slide) -> Slide:
    """The recipe that was called `gpt` is now `gpt-quick`, and All heads had only its grid."""
    if slide.page == "attention" and slide.params.get("tab", "all") == "all":
        return slide.model_copy(update={"params": slide.params | {"view": "grid"}})
    key = {"train": "preset", "shapes": "model", "compare": "from"}.get(slide.page)
    if key is None or slide.params.get(key) != "gpt":
        return slide
    return slide.model_copy(update={"params": slide.params | {key: "gpt-quick"}})
