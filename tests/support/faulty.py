"""A drawn screen with one fault of each kind, and beside each something that is all right."""

import io

from PIL import Image, ImageDraw
from screen_files import uiautomator, view

SIZE = (400, 800)  # at 160 dots an inch, so that a pixel is a dp
FAULTS = {
    "unlabelled": ["bin"],
    "looks_tappable": ["dead"],
    "looks_untappable": ["plain"],
    "unspoken_text": ["banner"],
    "small_target": ["small"],
    "text_contrast": ["faint"],
    "icon_contrast": ["pale"],
    "duplicate_label": ["more1", "more2"],
    "duplicate_box": ["inner"],
    "redundant_description": ["role"],
    "described_field": ["field"],
}


def faulty_screen(words="Go"):
    """Its picture, its dump, and the lines that a reader would find."""
    picture, lines = Image.new("RGB", SIZE, "white"), []
    pen = ImageDraw.Draw(picture)

    def text(name, kind, top, shown, ink="black", size=14, left=20, says=None, **more):
        pen.text((left + 4, top + 14), shown, ink, font_size=size, stroke_width=0.4)
        lines.append(
            (
                shown,
                [
                    left + 2,
                    top + 13,
                    left + 6 + pen.textlength(shown, font_size=size),
                    top + 13 + 1.2 * size,
                ],
            )
        )
        box = [left, top, left + 170, top + 48]
        return view(kind, box, text=shown if says is None else says, id=f"app:id/{name}", **more)

    def icon(name, left, description, ink="black", side=48, top=60, **more):
        middle = left + side / 2, top + side / 2
        pen.circle(middle, 9, outline=ink, width=3)
        box = [left, top, left + side, top + side]
        return view(
            "ImageButton", box, description=description, id=f"app:id/{name}", clickable=True, **more
        )

    inner = icon("inner", 330, "Inner")
    row = view("Button", [20, 760, 190, 780], text="Cut", id="app:id/cut", clickable=True)
    root = view(
        "FrameLayout",
        [0, 0, *SIZE],
        icon("bin", 10, ""),
        icon("small", 70, "Small", side=40),
        icon("pale", 130, "Pale", ink="#bbbbbb"),
        icon("off", 190, "Off", ink="#bbbbbb", enabled="false"),
        icon("role", 250, "Share button"),
        view("FrameLayout", inner["box"], inner, clickable=True),
        view("Button", [0, 130, 36, 178], text="Edge", id="app:id/edge", clickable=True),
        text("faint", "TextView", 200, "Faint words", "#888888"),
        text("large", "TextView", 200, "Large", "#888888", 24, left=210),
        text("dark", "TextView", 260, "Dark enough", "#747474"),
        text("disabled", "TextView", 260, "Disabled", "#cccccc", left=210, enabled="false"),
        text("banner", "ImageView", 320, "Winter clearance", says=""),
        text(
            "told",
            "ImageView",
            320,
            "Summer offers",
            left=210,
            says="",
            description="Summer offers",
        ),
        text("more1", "Button", 380, "More", clickable=True),
        text("more2", "Button", 380, "More", left=210, clickable=True),
        text("field", "EditText", 440, "Ada", description="Name", clickable=True),
        text("dead", "Button", 500, words),
        text("plain", "TextView", 560, "Plain", clickable=True),
        view("ScrollView", [0, 620, 400, 780], row, scrollable="true"),
    )
    picture.save(png := io.BytesIO(), "PNG")
    return (
        png.getvalue(),
        uiautomator(root).replace(b"<hierarchy", b'<hierarchy density="160"'),
        lines,
    )
