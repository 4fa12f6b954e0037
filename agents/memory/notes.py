"""What people have asked Kubehand to remember in a channel. Only a person's own command writes here, never a model.

notes:CHANNEL    hash of at most MAX_NOTES, which stay until they are forgotten
"""

import re
import time
from typing import cast

from core.errors import KubehandError, Question, Refusal
from core.redaction import MARKER
from core.reply import Bullets, Reply, paragraph, say
from core.request import Request, stable_id
from core.store import Store
from core.values import Value
from core.wording import count, duration, shorten
from tool_store.context import Context

MAX_NOTES = 50
LONGEST_NOTE = 300
_MAX_CHOICES = 5


class Note(Value):
    id: str
    text: str
    who: str
    at: float


def remember(context: Context, text: str) -> Reply:
    store, request, text = context.runtime.store, context.request, " ".join(text.split())
    if MARKER.search(text):
        raise Refusal("That seems to hold a secret value, and I keep none; say where it is stored instead.")
    if len(text) > LONGEST_NOTE:
        raise KubehandError(f"A note holds at most {LONGEST_NOTE} characters, and that has {len(text):,}; shorten it.")
    note = Note(
        id=f"n-{stable_id(text.lower())[:6]}", text=text, who=request.sender.name or request.sender.id, at=time.time()
    )
    if len({note.id, *(each.id for each in notes_of(store, request))}) > MAX_NOTES:
        raise KubehandError(f"This channel has its {MAX_NOTES} notes; `forget` one first.")
    store.redis.hset(_key(store, request), note.id, note.model_dump_json())
    return say(f'I will remember in this channel: "{text}". To undo that, say: forget {note.id}')


def forget(context: Context, words: str) -> Reply:
    """By id, or by words that exactly one note has."""
    store, request = context.runtime.store, context.request
    notes, wanted = notes_of(store, request), _words(words)
    found = [note for note in notes if words.strip().lower() in (note.id, note.text.lower())]
    found = found or [note for note in notes if wanted and wanted <= _words(note.text)]
    if not found:
        raise KubehandError(f'No note here says "{shorten(words, 80)}"; ask "what do you remember?" to see them.')
    if len(found) > 1:
        choices = {f"{shorten(note.text, 50)} ({note.id})": f"forget {note.id}" for note in found[:_MAX_CHOICES]}
        raise Question(f"{len(found)} notes match. Which should I forget?", choices)
    store.redis.hdel(_key(store, request), found[0].id)
    return say(f'Forgotten: "{found[0].text}".')


def forget_all(context: Context) -> Reply:
    """Lists what went, so that a slip can be typed back."""
    store, request = context.runtime.store, context.request
    if not (notes := notes_of(store, request)):
        return recite(context)
    store.redis.hdel(_key(store, request), *(note.id for note in notes))
    return Reply(parts=(paragraph(f"Forgotten: {count(len(notes), 'note')}."), _listed(notes)))


def recite(context: Context) -> Reply:
    if not (notes := notes_of(context.runtime.store, context.request)):
        return say("I have no notes for this channel. Add one with: remember that checkout belongs to team-a")
    return Reply(headline="What I remember in this channel", parts=(_listed(notes),))


def notes_of(store: Store, request: Request) -> list[Note]:
    stored = cast(list[bytes], store.redis.hvals(_key(store, request)))
    return sorted(map(Note.model_validate_json, stored), key=lambda note: note.at)


def relevant(store: Store, request: Request, room: int) -> list[Note]:
    """All of them if they fit, otherwise those that share the most words with the request."""
    notes, asked, kept = notes_of(store, request), _words(request.text), set()
    for note in sorted(notes, key=lambda note: (-len(asked & _words(note.text)), -note.at)):
        if (room := room - len(note.text)) < 0:
            break
        kept.add(note.id)
    return [note for note in notes if note.id in kept]


def _listed(notes: list[Note]) -> Bullets:
    now = time.time()
    return Bullets(lines=tuple((f"{n.text} ({n.who}, {duration(now - n.at)} ago, {n.id})",) for n in notes))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower())) - {"the", "a", "an", "that", "is", "in", "of", "to", "about"}


def _key(store: Store, request: Request) -> str:
    return store.key("notes", request.conversation.channel_key)
