import base64
import io

import numpy as np
import pytest
from PIL import Image

from charlm.errors import CharlmError
from charlm.talks import images, slides


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return io.BytesIO(file.getvalue())


def reopened(file):
    slide = slides.Slide(title="T", page="text", image=images.stored(file, "it"))
    return base64.b64decode(slide.image.split(",")[1])


def test_a_photo_is_turned_upright_and_shrunk_and_loses_what_the_camera_wrote():
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "Somebody"  # the orientation, and the artist
    content = reopened(saved(Image.new("RGB", (2400, 1200)), "jpeg", exif=exif, comment="Somebody"))
    assert Image.open(io.BytesIO(content)).size == (960, 1920) and b"Somebody" not in content


def test_an_image_shrinks_until_it_fits(monkeypatch):
    monkeypatch.setattr(images, "LARGEST_IMAGE", 20_000)
    noise = np.random.default_rng(0).integers(256, size=(100, 100, 4), dtype=np.uint8)
    image = Image.open(io.BytesIO(reopened(saved(Image.fromarray(noise), "png"))))
    assert (image.size, image.mode) == ((56, 56), "RGBA")


def test_other_files_are_refused():
    dot = Image.new("RGB", (50, 50))
    for file in saved(dot, "gif"), io.BytesIO(b"<svg/>"), io.BytesIO(saved(dot, "png").read(50)):
        with pytest.raises(CharlmError, match="not a readable PNG or JPEG"):
            images.stored(file, "it")


@pytest.mark.parametrize("image", ["https://example.org/a.png", "data:image/png;base64,PHN2Zy8+"])
def test_a_talk_holds_no_other_kind_of_image(image):
    content = f'{{"title": "T", "slides": [{{"title": "a", "page": "text", "image": "{image}"}}]}}'
    with pytest.raises(CharlmError, match=r"slides\.0\.image"):
        slides.parse(content.encode(), "talk.json")
