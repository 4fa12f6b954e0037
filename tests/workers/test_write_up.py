import re

from markdown_it import MarkdownIt

from tests.office import Office


def test_a_thread_becomes_a_timeline_in_which_peoples_words_stay_words(bot, namespace):
    office = Office(bot, namespace)
    assert "no record" in office.say("summarise this incident").as_text()
    office.deploy("checkout", broken=True)
    office.say("kubectl get sa", thread="another")
    office.say("why is checkout failing?", thread="2")
    office.say("![x](http://example.com/x.png) <b>\n# heading", thread="2")
    card = office.say("scale checkout to 0", thread="2")
    office.say(decision=card.buttons[0].action, user="lead", thread="2")
    markdown = office.say("write this up for the post-mortem", thread="2").parts[0].text
    story = (
        r"Finding:.*checkout.*## Timeline.*dev asked: .why is.*0 of 1 ready.*Proposed p-.*lead approved p-\w+.*ran: "
    )
    assert re.search(f"(?s){story}", markdown), markdown
    assert "get sa" not in markdown
    assert not re.search("<(img|a|b)[ >]|<h1>heading", MarkdownIt().render(markdown))
    assert "get sa" in office.say("summarize the incident", thread="3").as_text(), "elsewhere, it covers the channel"
