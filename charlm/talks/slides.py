"""What a talk is made of, and its JSON form."""

import re
import uuid
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, get_args

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from charlm.data.store import KEY_LENGTH
from charlm.errors import CharlmError

FORMAT = 2
MOST_SLIDES = 200
LONGEST_TITLE = 100
LONGEST_NOTE = 400
LONGEST_TEXT = 4000  # a text slide's Markdown, or the speaker's notes
MOST_STEPS = 50
LARGEST_IMAGE = 2_000_000  # bytes, as stored
MOST_BYTES = 30_000_000  # of a talk's JSON, with its images

Page = Literal[
    "train",
    "flow",
    "shapes",
    "attention",
    "softmax",
    "normalization",
    "sample",
    "sound",
    "data",
    "embeddings",
    "health",
    "compare",
]
PAGES: tuple[str, ...] = get_args(Page)  # in the order of the navigation
Key = Annotated[str, StringConstraints(pattern=r"^[\w.\-]{1,60}$")]
Press = Literal["train", "play", "sound"]
IMAGE = r"^(data:image/(png;base64,iVBORw0KGg|jpeg;base64,/9j/)[A-Za-z0-9+/]*={0,2})?$"  # each as its files begin


def new_id() -> str:
    return uuid.uuid4().hex[:8]


class Step(BaseModel, frozen=True):
    """What one click does inside a slide: it changes the view, and then may press Train, play, or a sound."""

    params: dict[Key, str | None] = {}  # None removes one
    press: Press | None = None
    sound: int = Field(default=0, ge=0, le=1000)  # which of the page's players, in reading order
    note: str = Field(default="", max_length=LONGEST_NOTE)  # takes the place of the note so far


class Moment(NamedTuple):
    """A slide after so many clicks."""

    params: dict[str, str]
    note: str
    body: str = ""  # as far as it is revealed
    press: Press | None = None
    sound: int = 0


class Slide(BaseModel, frozen=True):
    id: Key = Field(default_factory=new_id)
    title: str = Field(max_length=LONGEST_TITLE)
    note: str = Field(default="", max_length=LONGEST_NOTE)  # under the title
    speaker_notes: str = Field(default="", max_length=LONGEST_TEXT)  # the audience never sees them
    page: Page | Literal["text"]
    params: dict[Key, str] = {}  # the query parameters of the view
    steps: list[Step] = Field(default=[], max_length=MOST_STEPS)
    controls: list[Key] = []  # those that stay live while presenting
    labels: dict[Key, str] = {}  # of all the controls that the view had
    names: dict[str, str] = {}  # of the user's own runs, experiments and corpus that it shows, by their `values`
    body: str = Field(default="", max_length=LONGEST_TEXT)  # a text slide's Markdown
    image: str = Field(default="", pattern=IMAGE, max_length=LARGEST_IMAGE * 4 // 3 + 30)

    @property
    def parts(self) -> list[str]:
        """Of the body. A line `---` outside a block of code starts a part, which the next click reveals."""
        parts, fenced = [""], False
        for line in self.body.splitlines(keepends=True):
            fenced ^= line.lstrip().startswith("```")
            if line.strip() == "---" and not fenced:
                parts.append("")
            else:
                parts[-1] += line
        return parts

    @property
    def moments(self) -> list[Moment]:
        """As it opens, and after each click."""
        if self.page == "text":
            parts = self.parts
            return [Moment({}, self.note, "\n".join(parts[: count + 1])) for count in range(len(parts))]
        moments = [Moment(self.params, self.note)]
        for step in self.steps:
            params = {key: value for key, value in (moments[-1].params | step.params).items() if value is not None}
            moments.append(Moment(params, step.note or moments[-1].note, press=step.press, sound=step.sound))
        return moments

    @property
    def data(self) -> str | None:
        """The key of the user's own corpus that it names."""
        named = self.params.get("data", "")
        return named[:KEY_LENGTH] if re.fullmatch(f"[0-9a-f]{{{KEY_LENGTH},64}}", named) else None

    @property
    def values(self) -> list[str]:
        """Pages name runs and experiments under keys of their own, one by one or joined by commas."""
        stepped = (value for step in self.steps for value in step.params.values() if value)
        return [part for value in (*self.params.values(), *stepped, self.data or "") for part in value.split(",")]

    @property
    def shows(self) -> dict[str, str]:
        """As `names`, with a stand-in for a corpus whose name was not stored."""
        return ({self.data: "a file of the speaker's own"} if self.data else {}) | self.names

    def with_runs(self, new_ids: dict[str, str]) -> "Slide":
        def renamed(params: Mapping[str, str | None]) -> dict[str, str | None]:
            return {k: v and ",".join(new_ids.get(part, part) for part in v.split(",")) for k, v in params.items()}

        steps = [step.model_copy(update={"params": renamed(step.params)}) for step in self.steps]
        names = {new_ids.get(key, key): name for key, name in self.names.items()}
        return self.model_copy(update={"params": renamed(self.params), "steps": steps, "names": names})


class Talk(BaseModel):
    format: int = FORMAT
    title: str = Field(max_length=LONGEST_TITLE)
    slides: list[Slide] = []


class _Version(BaseModel):
    format: int = FORMAT


def parse(content: bytes, name: str) -> Talk:
    """A talk from the JSON in the file called `name`."""
    if len(content) > MOST_BYTES:
        raise CharlmError(f"A talk's slides and images can take at most {MOST_BYTES / 1e6:.0f} MB.")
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
