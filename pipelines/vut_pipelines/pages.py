"""What the HTML pages share. Each is one file, with its pictures inside and no script."""

import base64
import io
from collections.abc import Callable
from typing import Any, NamedTuple

import jinja2

from vut_tf.drawing import open_picture
from vut_tf.screens import Screen

_THUMBNAIL_SIDE = 640  # the longer one


class Thumbnail(NamedTuple):
    url: str
    width: int  # of the screenshot, which findings' boxes are measured in
    height: int


def thumbnail(screen: Screen) -> Thumbnail:
    picture, jpeg = open_picture(screen), io.BytesIO()
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    picture.save(jpeg, "JPEG", quality=80, optimize=True)
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    return Thumbnail(url, screen.width, screen.height)


def render(template: str, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("vut_pipelines", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template(template).render(values)


def has_title(title: str) -> Callable[[bytes], bool]:
    """Knows a page of ours by its first bytes."""
    marks = f'<link rel="icon" href="data:,">\n<title>{title}</title>'.encode()
    return lambda head: marks in head.replace(b"\r", b"")
