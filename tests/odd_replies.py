"""Replies of any length, full of what one platform or another would take for markup."""

from hypothesis import strategies as st

from core.reply import Bullets, Button, Listing, Paragraph, Reply, Span
from core.tool_call import ask

TEAMS_DEV = "00000000-0000-4000-8000-000000000001"
TRICKS = [
    *(
        "<!channel>",
        "@here",
        "<@U2>",
        "@lead",
        "<!subteam^S1>",
        "<https://a.example|b>",
        "https://a.example/x",
        "a.com",
    ),
    *(
        "*a*",
        "_a_",
        "~a~",
        "`a`",
        "```",
        "&amp;",
        "<",
        ">",
        "&",
        '"',
        "\\",
        "\n",
        " ",
        "😀",
        "\x1b[31m",
        "\u202e",
        ":x:",
    ),
    *(
        "<at>lead</at>",
        "<a href='//a.example'>a</a>",
        "</pre>",
        "<img src=x>",
        "[a](https://a.example)",
        "www.a.example",
    ),
    *("{{DATE(2026-01-01T00:00:00Z)}}", "**a**", "- a", "&lt;", "&#60;"),
]

short = st.lists(st.sampled_from(TRICKS) | st.text(max_size=8), max_size=5).map(" ".join)
texts = short | st.builds(lambda text, times: text * times, short, st.sampled_from([10, 100, 1000]))


def several(each, most=3):
    few = st.lists(each, max_size=most).map(tuple)
    return few | st.builds(lambda one, times: (one,) * times, each, st.sampled_from([26, 51]))


def replies():
    accounts = st.sampled_from([None, ("teams", "U2"), ("teams", TEAMS_DEV), ("slack", "!here"), ("slack", "U1")])
    spans = st.builds(Span, style=st.sampled_from(["bold", "code", "mention"]), text=short, account=accounts)
    line = st.lists(short | spans, max_size=3).map(tuple) | st.tuples(texts)
    parts = (
        st.builds(Paragraph, lines=several(line))
        | st.builds(Bullets, lines=several(line))
        | st.builds(Listing, text=texts, keep=st.sampled_from(["start", "end"]))
    )
    buttons = several(st.builds(Button, label=texts, action=short.map(ask)))
    return st.builds(Reply, headline=texts, parts=several(parts, 2), buttons=buttons, footer=line, notification=texts)
