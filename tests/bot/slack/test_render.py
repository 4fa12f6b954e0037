from hypothesis import example, given

from bot.chat.text import showable
from bot.slack.render import render, render_plain
from core.reply import Bullets, Button, Listing, Reply, bold, code, mention, paragraph
from core.request import Sender
from core.tool_call import ask
from lab.slack import Message
from lab.slack.blocks import check_message
from tests.odd_replies import replies, short

NAMES = {"U1": "@dev", "U2": "@lead", "S1": "@leads"}
DEV = mention(Sender(platform="slack", id="U1", name="dev"))


def shown(page):
    check_message(page.blocks)
    message = Message("C1", "1.1", "U0")
    message.write(page.text, page.blocks, NAMES, parse="none", unfurl=True)
    return message


def rendered(reply):
    return render(reply, lambda action: "v" * 130, "1700000000.000001")


@given(replies())
@example(Reply(headline='"' * 999, buttons=(Button(label='"' * 99, action=ask("")),) * 99, footer=(DEV,) * 999))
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
        buttons=(Button(label="Roll back", action=ask("a"), style="primary"), Button(label="Reject", action=ask("b"))),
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
