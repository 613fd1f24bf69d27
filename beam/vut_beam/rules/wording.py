"""The words of rule-made commands: what people call elements, and how they ask for them."""

import re

_MAX_CHARACTERS = 300  # of a text; nobody quotes further into it

# A word that is repeated is drawn more often.
_TOUCH = ("tap", "tap", "tap", "press", "press", "select", "click", "click on", "tap on", "hit")
_READ = ("select", "select", "select", "select", "tap", "click", "read", "find", "point to")
_FOLLOW = ("tap", "tap", "tap", "select", "select", "press", "open", "choose", "click", "pick")

# Kind of element -> the nouns and the verbs that suit it. No noun serves two kinds.
NOUNS = {
    "icon": ("icon", "icon", "icon", "icon", "small icon", "symbol"),
    "picture": ("picture", "picture", "image", "photo", "illustration"),
    "text": ("text", "text", "label", "label", "line"),
    "button": ("button",),
    "field": ("field", "field", "text field", "input field", "text box"),
    "checkbox": ("checkbox", "checkbox", "check box"),
    "radio": ("radio button",),
    "switch": ("switch", "switch", "toggle"),
    "slider": ("slider", "slider", "seek bar"),
    "dropdown": ("dropdown", "dropdown", "drop down menu"),
    "progress": ("progress bar", "progress indicator"),
}
VERBS = {
    "icon": _TOUCH,
    "picture": ("select", "select", "tap", "tap", "click", "open"),
    "text": _READ,
    "link": (*_FOLLOW, "go to"),  # text that can be tapped
    "button": (*_TOUCH, "choose"),
    "field": ("tap", "tap", "tap", "click", "select", "edit", "type in", "fill in"),
    "checkbox": ("tick", "tick", "check", "untick", "uncheck", "tap", "select"),
    "radio": ("choose", "pick", "select", "tick", "tap"),
    "switch": ("flip", "toggle", "turn on", "turn off", "tap", "press"),
    "slider": ("drag", "adjust", "move", "tap", "select"),
    "dropdown": ("open", "open", "tap", "expand", "select"),
    "progress": _READ,
}
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")

# What Android's usual icons look like, by the words of their description or resource id.
_LOOKS = {
    "more options|overflow|^more$": ("three dots", "three dots", "three dot menu", "dots icon"),
    "navigate up|back|^up$": ("back arrow", "back arrow", "arrow", "left arrow"),
    "drawer|hamburger|^(open |main )?(menu|navigation)$": ("hamburger icon", "three lines"),
    "voice|mic|microphone": ("microphone", "microphone icon"),
    "search": ("magnifying glass", "magnifying glass", "magnifier"),
    "settings?|preferences": ("gear", "gear icon", "cog"),
    "close|dismiss|clear|cancel": ("x", "x icon", "x button", "cross"),
    "delete|trash": ("trash can", "trash can icon", "bin"),
    "cart|basket": ("shopping cart", "cart icon", "shopping cart icon"),
    "like|wishlist|heart": ("heart", "heart icon"),
    "star": ("star", "star icon"),
    "add|new|create|plus|increase|increment": ("plus", "plus icon", "plus button", "plus sign"),
    "minus|decrease|decrement": ("minus", "minus button", "minus sign"),
    "edit|compose": ("pencil", "pencil icon"),
    "refresh|reload|sync": ("circular arrow", "circular arrows icon"),
    "home": ("house", "house icon"),
    "profile|account|avatar": ("person icon", "avatar", "profile picture"),
    "notifications?|alerts?": ("bell", "bell icon"),
    "help": ("question mark", "question mark icon"),
    "info|information": ("i icon", "info icon"),
    "location": ("location pin", "pin icon"),
    "done|confirm": ("check mark", "tick"),
    "next|forward": ("right arrow", "forward arrow", "arrow"),
    "expand|dropdown": ("down arrow", "small arrow", "arrow"),
    "history|recent": ("clock", "clock icon"),
    "filter": ("funnel", "filter icon"),
    "send": ("paper plane", "send arrow"),
    "play": ("play button", "play triangle"),
    "call|dial": ("phone", "phone icon"),
    "chat|comments?": ("speech bubble", "chat bubble"),
    "mail|email|inbox": ("envelope", "envelope icon"),
    "show password|password toggle": ("eye", "eye icon"),
    "logo": ("logo", "app logo"),
}
_LOOK_PATTERNS = {re.compile(rf"\b(?:{pattern})\b"): looks for pattern, looks in _LOOKS.items()}

# Parts of a resource id that say what class a view is, not what it is for.
_ID_FILLER = re.compile(
    r"\w|action|android|bt|btn|button|cb|container|content|et|ib|ic|icon|id|image|imageview|img|"
    r"item|iv|label|layout|lbl|ll|main|menu|rb|rl|text|textview|tv|txt|view|edittext|checkbox"
)
_SMALL_WORD = re.compile(
    r"\w|an|and|are|as|at|be|by|can|do|for|from|have|if|in|is|it|not|of|on|or|our|that|the|this|to|"
    r"we|will|with|you|your"
)
_WORD = re.compile(r"[^\W_]+")


def words(text: str) -> str:
    """Lower-case words alone: two texts with the same words are the same to a listener."""
    return " ".join(_WORD.findall(text[:_MAX_CHARACTERS].lower()))


def spoken(text: str) -> str:
    """A text as one would quote it in a command; nothing if it is not in English letters."""
    text = text[:_MAX_CHARACTERS].lower().replace("\u2019", "'")
    if not words(text).isascii():
        return ""
    plain = " ".join(re.sub(r"[^ -~]", " ", text).split()).strip(" .,:;!?*|<>-")
    return plain if words(plain) else ""


def is_small_word(word: str) -> bool:
    return bool(_SMALL_WORD.fullmatch(word))


def is_identifier(text: str) -> bool:
    """Whether a developer left a name from the code where words belong."""
    return " " not in text and bool(re.search(r"_|^[a-z]+[A-Z]|[a-z][./][a-z]", text))


def id_words(resource_id: str) -> str:
    """ "app:id/btnAddPhoto2" gives "add photo"."""
    parts = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", resource_id.rpartition("/")[2][:80])
    kept = [part for part in map(str.lower, parts) if not _ID_FILLER.fullmatch(part)]
    # Obfuscated ids are short, and abbreviations lack vowels.
    return " ".join(part for part in kept if len(part) > 2 and re.search("[aeiouy]", part))


def looks_of(*meanings: str) -> tuple[str, ...]:
    """Names for the icon that the first telling one of these phrases stands for."""
    for meaning in meanings:
        if meaning and meaning.count(" ") < 4:
            for pattern, looks in _LOOK_PATTERNS.items():
                if pattern.search(meaning):
                    return looks
    return ()
