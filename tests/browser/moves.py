"""What a user can do on a page, and the rule that each move must keep.

What is on screen follows from the URL, and only an action changes the URL, one history entry an action.
"""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from tests.browser.driving import click_at, outwait, settle

SCREEN = """() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const state = e => e.type === "checkbox" ? e.checked : e.value || e.ariaChecked || e.ariaPressed || "";
  const control = box => [box.innerText, all("input, textarea, button", box).map(state)];
  const words = ({ annotations = [], shapes = [] }) => [...annotations, ...shapes].map(e => (e.label ?? e).text);
  return {
    heading: all(".heading h1").map(e => e.textContent),
    figures: all(".plot").map(plot => JSON.stringify([plot.data, words(plot.layout)])),
    sliders: all(".film .scrubber output").map(e => e.textContent),
    words: all(".tokens .token, .samples li, .samples p, .message").map(e => e.textContent).join("|"),
    controls: all('.stMain [class*="st-key-url-"]').map(control),
  };
}"""
TEXTS = ["", " ", "emma", "Sarah", "aaaa 11", "<b>$x$", "ß😀", "the " * 80, "1, -2"]
# What downloads, trains, deletes or opens a dialog has tests of its own.
AVOIDED = re.compile(
    "download|gpt-?2|tokens|train\\b|live|find lr|offline|present|talk|delete|copy|import", re.IGNORECASE
)

ANYTHING = None
PINNED = {"run", "runs", "model", "other", "other_step", "tokenizer", "data", "sweep", "result"}
CLICKED = {"layer", "head", "query", "key", "node", "position", "row", "column", "channel", "token", "drawn", "runs"}
CLICKED |= {"at"}
# Controls that decide what others offer, and so can remove their values. Any other changes its own parameter alone.
DECISIVE = {"tab", "view", "effect", "source", "lecture", "run", "other", "story", "data", "tokenizer", "preset"}
DECISIVE |= {"model", "text", "prompt", "cut", "T", "unfold", "ladder", "from", "vary", "vary2", "group_size"}
DECISIVE |= {"n_embd", "n_layer", "block_size", "optimizer", "norm", "positions", "block", "matrix", "voice", "word"}
ALSO_SET = {"tab": {"mask", "view", "batch", "T", "part", "numbers", "token"}, "group_size": {"block_size"}}


@dataclass
class Move:
    name: str
    keys: set | None  # the parameters that it may change
    actions: int = 1


def params(link):
    return dict(parse_qsl(urlsplit(link).query, keep_blank_values=True))


def at_rest(page):
    """The address and the screen, once neither changes any more."""
    seen = None
    while seen != (seen := (settle(page), page.url, page.evaluate(SCREEN))[1:]):
        pass
    return seen


def checked(page, fresh, make_move):
    """Make a move, and hold it to the rule, with the tab `fresh` to open the address anew. Returns the new address."""
    (link, screen), entry = at_rest(page), page.evaluate("navigation.currentEntry.key")
    move = make_move(page)
    outwait(page, 250)  # a slider waits for further keys
    new_link, new_screen = at_rest(page)
    about = f"{move.name}: {link} -> {new_link}"
    assert not page.locator(".stException, .failure").count(), about
    _nothing_else_changed(move, params(link), params(new_link), about)

    fresh.goto(new_link)
    _shows(fresh, new_link, new_screen, f"a fresh tab differs after {about}")

    steps = 0
    while page.evaluate("navigation.currentEntry.key") != entry:
        steps += 1
        assert steps <= move.actions, f"too many entries in the history for {about}"
        page.go_back()
        settle(page)
    _shows(page, link, screen, f"Back does not undo {about}")
    for _ in range(steps):
        page.go_forward()
    _shows(page, new_link, new_screen, f"Forward does not redo {about}")
    return new_link


def _shows(page, link, screen, fault):
    found_link, found = at_rest(page)
    differences = [
        f"{part}: {found[part]!s:.600}, not {screen[part]!s:.600}" for part in screen if found[part] != screen[part]
    ]
    assert found_link == link and not differences, "\n".join([fault, found_link, *differences])


def _nothing_else_changed(move, before, after, about):
    if move.keys is ANYTHING:
        return
    changed = {key for key in before | after if before.get(key) != after.get(key)} - move.keys
    changed -= {"rate"} - after.keys()  # each weight, at each step, has rates of its own
    if move.keys & DECISIVE:
        changed = changed & after.keys() - PINNED - set().union(*(ALSO_SET.get(key, ()) for key in move.keys))
    assert not changed, f"{changed} changed too, after {about}"


def key_of(target):
    """The URL parameter of a control. A plain button has none, and sets what it likes."""
    classes = target.evaluate("e => e.closest('[class*=st-key-url-]')?.className")
    return {re.search(r"st-key-url-(\S+)", classes)[1]} if classes else ANYTHING


def press(page, target, rng):
    keys = [rng.choice(["Home", "End", "ArrowLeft", "ArrowRight"]) for _ in range(rng.choice([1, 4]))]
    own = key_of(target)
    target.focus()
    for key in keys:
        page.keyboard.press(key)
    return Move(f"{keys} on {own}", own, len(keys))


def write(page, target, rng):
    own, text = key_of(target), rng.choice(TEXTS)
    target.fill(text)
    target.press("ControlOrMeta+Enter")
    return Move(f"typing {text!r}", own)


def choose(page, target, rng):
    own = key_of(target)
    target.click()
    outwait(page, 200)
    if options := page.get_by_role("option").filter(has_not_text=AVOIDED).all():
        rng.choice(options[:6]).click()
    if page.get_by_role("listbox").count():
        page.keyboard.press("Escape")
    return Move(f"choosing {own}", own)


def click(page, target, rng):
    own, label, count = key_of(target), target.text_content(), rng.choice([1, 1, 2])
    target.click(click_count=count)
    return Move(f"{count} clicks on {label!r}", own, count)


def point(page, target, rng):
    # A click on Flow can open a part, append a token or lead to Attention.
    keys = {"/compare": CLICKED | {"tab"}, "/flow": ANYTHING}.get(urlsplit(page.url).path, CLICKED)
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    x, y = (box[start] + box[size] * rng.uniform(0.05, 0.9) for start, size in (("x", "width"), ("y", "height")))
    click_at(page, x, min(y, 700))
    return Move(f"a click at {x:.0f}, {y:.0f}", keys)


def more(page, target, rng):
    """Open More, use one of its controls or none, and close it."""
    target.click()
    outwait(page, 200)
    settle(page)
    inside = _targets(page.locator("[data-testid=stPopoverBody]"))
    move = Move("opening and closing More", set(), 0)
    if inside and rng.random() < 0.5:
        action, control = rng.choice(inside)
        move = action(page, control, rng)
        outwait(page, 250)
        settle(page)
    page.locator(".heading h1").click()
    return move


def tour(page, target, rng):
    """Go to another page, and come back by the link."""
    here = page.locator(".heading h1").text_content()
    for link in (target, page.get_by_role("link", name=here, exact=True)):
        link.click()
        at_rest(page)
    return Move(f"a visit to {target.text_content()}", set(), 2)


def turn(page, target, rng):
    number, count = map(int, target.text_content().split("/"))
    key, times = rng.choice(["PageDown", "PageDown", "PageUp"]), rng.choice([1, 3])
    for _ in range(times):
        page.keyboard.press(key)
    expected = min(max(number + (times if key == "PageDown" else -times), 1), count)
    page.locator(".clicker output").get_by_text(f"{expected} / {count}", exact=True).wait_for()
    return Move(f"{key} {times} times", ANYTHING, times)


TARGETS = {
    "input[type=range]": press,
    "[class*=st-key-url-] :is(.stTextInput input, .stTextArea textarea)": write,
    ".stSelectbox input": choose,
    ".stButton button, .stButtonGroup button, .stCheckbox label": click,
    ".clickable .plot, .tokens.clickable": point,
    ".stPopover button": more,
    ".clicker output": turn,
}


def _targets(root):
    return [
        (action, target)
        for selector, action in TARGETS.items()
        for target in root.locator(f":is({selector}):not(:disabled, .st-key-start *):visible")
        .filter(has_not_text=AVOIDED if action is click else None, has_text="More" if action is more else None)
        .all()
    ]


def random_move(page, rng):
    """Each kind of move in sight is as likely as any other, however many controls it has."""
    found = _targets(page.locator(".stMain"))
    found += [(tour, link) for link in page.locator("nav a:not([aria-current]):visible").all()]
    kind = rng.choice(list(dict.fromkeys(action for action, _ in found)))
    return kind(page, rng.choice([target for action, target in found if action is kind]), rng)
