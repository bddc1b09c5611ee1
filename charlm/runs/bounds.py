"""A run's files can come from someone else. These bounds hold for every real run, and keep the arithmetic finite."""

from typing import Annotated

from pydantic import Field

Count = Annotated[int, Field(ge=0, lt=2**53)]
Amount = Annotated[float, Field(ge=0, le=1e15)]
Loss = Annotated[float, Field(ge=0, le=1e39)]
Label = Annotated[str, Field(max_length=1000)]
