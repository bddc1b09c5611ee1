"""A model's source, and what is known about it. It is stored with a run's settings, so it can come from anyone."""

import hashlib
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from charlm.roles import Roles

MOST_CHARACTERS, MOST_KEYWORDS = 100_000, 50
Count = Annotated[int, Field(gt=0, lt=2**53)]
Value = StrictBool | StrictInt | StrictFloat | StrictStr


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Keyword(_Stored):
    """An argument of `build` whose default is a number, a switch or a string. It becomes a setting."""

    name: str = Field(pattern=r"^[^\W\d_]\w{0,59}$")
    default: Value
    choices: Annotated[tuple[StrictStr, ...], Field(max_length=100)] = ()  # from a `Literal` annotation


class Measured(_Stored):
    """What only running the code can tell, for one choice of settings and one vocabulary."""

    windowed: bool
    roles: Roles
    parameters: Count
    products: Count  # these three are of one row of a batch
    activations: Count
    layers: Count


class Code(_Stored):
    name: str = Field(pattern=r"^[^/\\\x00-\x1f]{1,252}\.py$")  # of the file, without its folder
    # A lone carriage return ends a comment for Python, but not on screen, where it could hide a line.
    source: str = Field(max_length=MOST_CHARACTERS, pattern=r"^[^\r\x00]*$", repr=False)
    keywords: Annotated[tuple[Keyword, ...], Field(max_length=MOST_KEYWORDS)] = ()
    measured: Measured | None = Field(default=None, repr=False)

    def __hash__(self) -> int:
        return hash(self.source)

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.source.encode()).hexdigest()

    @property
    def version(self) -> str:
        """The name of just this source, which `train` takes in place of a file once it is trusted."""
        return f"{self.name}@{self.hash[:12]}"
