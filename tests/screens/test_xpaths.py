"""A node's XPath, run on the dump that it came from."""

import re
from xml.etree import ElementTree

from hypothesis import given, settings
from hypothesis import strategies as st
from screen_files import HEIGHT, WIDTH, picture, uiautomator, view

from vut_tf.screens import read_screen

PICTURE = picture()
word = st.sampled_from(["", "", "Buy", "it's", 'say "hi"', "'\"", "a]b"])
views = st.builds(
    lambda top, **fields: view("Button", [0, top, 50, top + 20], **fields),
    st.sampled_from([0, 40]),
    text=word,
    description=word,
    id=word,
    visible=st.booleans(),
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(views, max_size=6))
def test_it_finds_its_node_and_no_other(children):
    dump = uiautomator(view("FrameLayout", [0, 0, WIDTH, HEIGHT], *children))
    root = ElementTree.fromstring(dump)
    shown = [element for element in root.iter("node") if element.get("visible-to-user") == "true"]
    for node, element in zip(read_screen(PICTURE, dump).nodes, shown, strict=True):
        numbered = re.fullmatch(r"\((.*)\)\[(\d+)\]", node.xpath)  # ElementTree lacks this form
        found = root.findall("." + (numbered[1] if numbered else node.xpath))
        assert ([found[int(numbered[2]) - 1]] if numbered else found) == [element]


def test_it_never_holds_a_password():
    field = view("EditText", [0, 0, 50, 20], text="hunter2", description="hunter2", password="true")
    (node,) = read_screen(PICTURE, uiautomator(field)).nodes
    assert node.xpath == '//*[@bounds="[0,0][50,20]"]'
