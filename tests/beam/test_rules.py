import re
from dataclasses import replace

from screen_files import HEIGHT, WIDTH, picture, uiautomator, view

from vut_beam.rules import rule_made
from vut_beam.rules.commands import MAX_COMMANDS
from vut_tf.screens import Annotation, read_screen


def screen_of(*views):
    return read_screen(picture(), uiautomator(view("FrameLayout", [0, 0, WIDTH, HEIGHT], *views)))


def icon(left, top, **fields):
    return view("ImageButton", [left, top, left + 20, top + 20], clickable=True, **fields)


def row(number, name):
    top = 60 + 40 * number
    return view(
        "LinearLayout",
        [0, top, WIDTH, top + 40],
        view("TextView", [10, top + 10, 90, top + 30], text=name),
        view("Button", [120, top + 10, 170, top + 30], text="Buy", id=f"{number}", clickable=True),
        id=f"row{number}",
        clickable=True,
    )


SHOP = screen_of(
    icon(5, 10, description="Navigate up"),
    view("TextView", [40, 10, 110, 30], text="Fruit"),
    icon(125, 10, id="app:id/btnShareBasket"),
    icon(155, 10, description="More options"),
    *(row(number, name) for number, name in enumerate(["Apples", "Pears", "Plums"])),
    view("TextView", [10, 200, 170, 240], text="Orders placed before noon arrive within two days"),
    view("SeekBar", [10, 280, 170, 300]),
)


def commands_for(screen, draws=150):
    """Every (command, node) that the rules give the screen under many names."""
    drawn = (a for n in range(draws) for a in rule_made(replace(screen, name=str(n))))
    return {
        (a.command, screen.nodes[a.target]) for a in drawn if a.task == "ground" and a.has_target
    }


def test_each_kind_of_command_occurs_and_means_the_right_node():
    commands = commands_for(SHOP)
    for pattern, name in {
        r"^(?!buy)\w+ pears$": "Pears",
        r"starting with orders placed": "Orders placed before noon arrive within two days",
        r"^\w+ the navigate up icon$": "Navigate up",
        r"^\w+ the three dots$": "More options",
        r"^\w+ the share basket \w+$": "app:id/btnShareBasket",
        r"^\w+ the slider$": "SeekBar",
        r"row that contains plums$": "row2",
        r"(right of|next to) pears$": "1",
        r"(under|below) apples$": "Pears",
        r"above pears$": "Apples",
        r"left of fruit$": "Navigate up",
        r"(just|directly) (to the )?right of fruit$": "app:id/btnShareBasket",
        r"between apples and plums$": "Pears",
        r"the title in the top bar$": "Fruit",
        r"the icon at the top left$": "Navigate up",
        r"the (last|rightmost) icon in the top bar$": "More options",
        r"the third button$": "2",
        r"the second (item|entry|row|result)( in the list)?$": "Pears",
        r"the last buy button$": "2",
        r"^buy plums$": "2",
        r"^return to the previous screen$": "Navigate up",
        r"^open the overflow menu$": "More options",
    }.items():
        nodes = {node for command, node in commands if re.search(pattern, command)}
        assert [n.resource_id or n.text or n.description or n.type for n in nodes] == [name], (
            pattern
        )


def test_no_command_is_made_where_two_nodes_fit():
    commands = commands_for(SHOP)
    assert len(commands) == len({command for command, _ in commands})
    for ambiguous in (
        r"^\w+ (the )?buy( button)?$",
        r"icon (at|in) the top( right| bar)?$(?<!first icon at the top)",
        r"icon (next to|beside|right of|to the right of) fruit$",
    ):
        found = [c for c, _ in commands if re.search(ambiguous, c) and re.search("the icon|buy", c)]
        assert found == []
    assert commands_for(screen_of(icon(80, 100), icon(80, 100)), draws=20) == set()


def test_a_screen_gets_the_same_few_commands_every_time():
    made = rule_made(SHOP)
    assert made == rule_made(SHOP)
    assert 16 < sum(a.task == "ground" and a.has_target for a in made) <= MAX_COMMANDS
    assert {annotation.origin for annotation in made} == {"rule"}


def test_captions_come_from_descriptions_that_say_something_new():
    screen = screen_of(
        icon(0, 0, description="Add to cart!"),
        icon(30, 0, description="Add to cart"),
        icon(60, 0, description="Image"),
        icon(90, 0, description="ic_menu_share"),
        icon(120, 0, description="Send", text="SEND"),
        icon(150, 0, description="Has a caption"),
    )
    given = Annotation("caption", "human", 6, answers=("a person's",))
    made = rule_made(replace(screen, annotations=(given,)))
    assert [(a.target, a.answers) for a in made if a.task == "caption"] == [(1, ("add to cart",))]


def test_the_system_bars_are_left_alone():
    nodes = tuple(replace(node, package="com.android.systemui") for node in SHOP.nodes)
    assert rule_made(replace(SHOP, nodes=nodes)) == ()


def test_a_control_is_asked_for_by_its_label_and_a_tab_by_its_place():
    def setting(top, name):
        title = view("TextView", [10, top + 4, 90, top + 16], text=name)
        note = view("TextView", [10, top + 18, 90, top + 28], text=f"All about {name}")
        switch = view("Switch", [140, top + 6, 170, top + 26], id=name, clickable=True)
        return view("LinearLayout", [0, top, WIDTH, top + 32], title, note, switch)

    tabs = [
        view("TextView", [60 * i, 30, 60 * i + 60, 50], text=name, clickable=True)
        for i, name in enumerate(["Red", "Green", "Blue"])
    ]
    commands = commands_for(screen_of(*tabs, setting(100, "Frost"), setting(140, "Hail")))
    for pattern, name in [
        ("turn on hail$", "Hail"),
        ("switch for frost$", "Frost"),
        ("third tab$", "Blue"),
    ]:
        assert {n.resource_id or n.text for c, n in commands if re.search(pattern, c)} == {name}


def test_a_command_that_fits_nothing_is_often_a_near_miss_and_never_on_the_screen():
    buttons = (
        view("Button", [10, 40 * i, 170, 40 * i + 30], text=text, clickable=True)
        for i, text in enumerate(["Sign in", "Help", "Cart", "Rain", "Snow"])
    )
    screen = screen_of(*buttons)
    made = (a for n in range(150) for a in rule_made(replace(screen, name=str(n))))
    unfitting = {a.command for a in made if a.task == "ground" and not a.has_target}
    assert unfitting & {"end my session", "leave my account", "sign out", "log out"}
    assert not [
        c for c in unfitting if re.search(r"\b(sign in|log ?in|get assistance|open my basket)$", c)
    ]
