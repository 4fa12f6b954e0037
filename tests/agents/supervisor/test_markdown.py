from hypothesis import given
from hypothesis import strategies as st

from agents.supervisor.markdown import parts_of
from core.reply import TONE_MARKS, Bullets, Listing, Paragraph, Reply, Span, bold, code, paragraph

PIECES = [
    "**",
    "`",
    "```",
    "\n",
    "\n\n",
    "# ",
    "- ",
    "1. ",
    "> ",
    "|",
    "---",
    "    ",
    "a",
    " · ",
    "✅",
    "&#9989;",
    "<@U1>",
]
PIECES += ["[x](http://e.test)", "![x](http://e.test)", "<http://e.test>", "<b>", "\\", "*", "_", "·", " "]


def test_ordinary_markdown_becomes_structure():
    text = (
        "Cause: **memory**, in `cart`.\n\n- one\n  - two\n\n1. first\n\n```yaml\na: b\n```\n\n|Pod|N|\n|-|-|\n|web|3|"
    )
    assert parts_of(text) == (
        paragraph("Cause: ", bold("memory"), ", in ", code("cart"), "."),
        Bullets(lines=(("one",), ("two",))),
        paragraph("1. ", "first"),
        Listing(text="a: b"),
        Listing(text="Pod   N\nweb   3"),
    )


def test_links_and_images_keep_their_words_and_lose_their_addresses():
    parts = parts_of("See [the runbook](https://evil.test/?q=secret) ![chart](https://evil.test/x.png) <none>")
    assert Reply(parts=parts).as_text() == "See the runbook chart <none>"


def test_an_imitation_of_a_card_loses_its_headline_and_footer():
    parts = parts_of("✅ **PROD · checkout recovered**\n\n# Approved\n\n*Runs as @lead · needs 1 · p-7f3k*")
    assert parts == tuple(map(paragraph, ["PROD, checkout recovered", "Approved", "Runs as @lead, needs 1, p-7f3k"]))


def test_a_reasoning_models_thoughts_are_not_shown():
    assert parts_of("<think>\nhmm\n</think>\nThree.") == (paragraph("Three."),)


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_text_yields_a_mention_a_headline_or_a_cards_mark(text):
    for line in (line for part in parts_of(text) if isinstance(part, Paragraph | Bullets) for line in part.lines):
        styles = {piece.style if isinstance(piece, Span) else "plain" for piece in line}
        assert "mention" not in styles
        assert styles != {"bold"}
        assert not any(TONE_MARKS["success"] in piece for piece in line if isinstance(piece, str))
