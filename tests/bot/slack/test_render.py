from hypothesis import example, given
from hypothesis import strategies as st

from bot.slack.render import render, render_plain
from bot.slack.text import showable
from core.reply import Bullets, Button, Listing, Paragraph, Reply, Span, bold, code, mention, paragraph
from core.request import Sender
from lab.slack import Message
from lab.slack.blocks import check_message

NAMES = {"U1": "@dev", "U2": "@lead", "S1": "@leads"}
DEV = mention(Sender(platform="slack", id="U1", name="dev"))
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
]

short = st.lists(st.sampled_from(TRICKS) | st.text(max_size=8), max_size=5).map(" ".join)
texts = short | st.builds(lambda text, times: text * times, short, st.sampled_from([10, 100, 1000]))


def several(each, most=3):
    few = st.lists(each, max_size=most).map(tuple)
    return few | st.builds(lambda one, times: (one,) * times, each, st.sampled_from([26, 51]))


def replies():
    accounts = st.sampled_from([None, ("teams", "U2"), ("slack", "!here"), ("slack", "U1")])
    spans = st.builds(Span, style=st.sampled_from(["bold", "code", "mention"]), text=short, account=accounts)
    line = st.lists(short | spans, max_size=3).map(tuple) | st.tuples(texts)
    parts = (
        st.builds(Paragraph, lines=several(line))
        | st.builds(Bullets, lines=several(line))
        | st.builds(Listing, text=texts, keep=st.sampled_from(["start", "end"]))
    )
    buttons = several(st.builds(Button, label=texts, action=short))
    return st.builds(Reply, headline=texts, parts=several(parts, 2), buttons=buttons, footer=line, notification=texts)


def shown(page):
    check_message(page.blocks)
    message = Message("C1", "1.1", "U0")
    message.write(page.text, page.blocks, NAMES, parse="none", unfurl=True)
    return message


def rendered(reply):
    return render(reply, lambda action: "v" * 130, "1700000000.000001")


@given(replies())
@example(Reply(headline='"' * 999, buttons=(Button(label='"' * 99, action=""),) * 99, footer=(DEV,) * 999))
@example(Reply(parts=(paragraph(*[bold("")] * 999, *[code('"')] * 999),) * 60))
@example(Reply(parts=(Listing(text="&" * 3000),)))
def test_no_reply_breaks_a_limit_pings_or_links(reply):
    for page in (rendered(reply), render_plain(reply)):
        message = shown(page)
        assert 0 < len(page.text) <= 4000
        assert message.pings <= {"U1"}
        assert not message.links


@given(short)
def test_text_is_shown_exactly_as_it_is_wherever_it_goes(text):
    text = f"a {text} z"
    for reply in (
        Reply(parts=(paragraph(text),)),
        Reply(parts=(paragraph(code(text)),)),
        Reply(parts=(Listing(text=text),)),
        Reply(footer=(text,)),
    ):
        for page in (rendered(reply), render_plain(reply)):
            assert (shown(page).plain, shown(page).pings) == (showable(text).replace("\u2060", ""), set())


def test_a_card_reads_from_top_to_bottom_and_its_notification_stands_alone():
    reply = Reply(
        tone="waiting",
        headline="PROD-EU · Roll back shop/checkout",
        parts=(paragraph(DEV, ': "OOM"'), Bullets(lines=(("image ", code("2.8.0"), " → ", code("2.7.3")),))),
        buttons=(Button(label="Roll back", action="a", style="primary"), Button(label="Reject", action="b")),
        footer=("Runs as ", DEV, " · expires 03:34"),
        notification="PROD-EU: @dev asks to roll back checkout",
    )
    message = shown(rendered(reply))
    assert message.plain.split("\n") == [
        "🟠 PROD-EU · Roll back shop/checkout",
        '@dev: "OOM"',
        "• image 2.8.0 → 2.7.3",
        "[Roll back] [Reject]",
        "Runs as @dev · expires 03:34",
    ]
    assert (message.text, message.pings, message.blocks[-1]["type"]) == (reply.notification, {"U1"}, "context")


def test_a_long_listing_keeps_the_end_that_matters_and_says_what_is_missing():
    text = "\n".join(f"line {n}" for n in range(1000))
    start, end = (shown(rendered(Reply(parts=(Listing(text=text, keep=keep),)))).plain for keep in ("start", "end"))
    assert start.startswith("line 0\n")
    assert "line 24\n… 975 more lines\n" in start
    assert end.startswith("… 975 earlier lines\nline 975\n")
    assert "line 999\nShortened" in end
