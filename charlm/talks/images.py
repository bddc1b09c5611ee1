"""A text slide's image, as the data URI that the talk stores."""

import base64
import io
from typing import IO

from PIL import Image, ImageOps

from charlm.errors import CharlmError
from charlm.talks.slides import LARGEST_IMAGE

LONGEST_SIDE = 1920
MOST_PIXELS = 60_000_000


def stored(file: IO[bytes], name: str) -> str:
    """Only the pixels are kept, upright, and no more of them than a projector has or the limit allows."""
    try:
        with Image.open(file, formats=("PNG", "JPEG")) as given:
            if given.width * given.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            kind = "png" if given.format == "PNG" else "jpeg"
            image = ImageOps.exif_transpose(given).convert("RGBA" if given.has_transparency_data else "RGB")
    except Image.DecompressionBombError:
        raise CharlmError(f"{name} has more than the limit of {MOST_PIXELS / 1e6:.0f} million pixels.") from None
    except (OSError, ValueError, SyntaxError):
        raise CharlmError(f"{name} is not a readable PNG or JPEG image.") from None
    image.info.clear()  # a photo says where it was taken
    side = min(LONGEST_SIDE, max(image.size))
    while True:
        image.thumbnail((side, side))
        image.save(content := io.BytesIO(), kind, quality=88)
        if content.tell() <= LARGEST_IMAGE:
            return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
        side = side * 3 // 4
