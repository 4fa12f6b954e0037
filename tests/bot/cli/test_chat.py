"""The prompt, on a real pseudo-terminal."""

import os
import pty
import select
import subprocess
import sys
import time

import pytest

from lab.cluster.processes import python_environment

ECHO = "from bot.cli.chat import read_message\nwhile (text := read_message()) is not None: print(f'<{text!r}>')"


@pytest.fixture
def typing():
    ours, theirs = pty.openpty()
    command, environment = [sys.executable, "-c", ECHO], python_environment() | {"TERM": "dumb", "INPUTRC": os.devnull}
    with subprocess.Popen(command, env=environment, stdin=theirs, stdout=theirs, stderr=theirs) as process:

        def send(keys, until):
            os.write(ours, keys.encode())
            screen = ""
            while until not in screen:
                assert select.select([ours], [], [], 30)[0], screen
                screen += os.read(ours, 65536).decode()
            return screen

        send("", until="> ")
        yield send
        process.kill()
    os.close(ours)
    os.close(theirs)


def test_a_paste_keeps_its_last_line_and_the_up_arrow_recalls_a_message(typing):
    typing("kind: Pod\nspec:\n  hostPID: false", until="hostPID")
    time.sleep(0.3)  # as a person pauses before Enter
    assert "<'kind: Pod\\nspec:\\n  hostPID: false'>" in typing("\n", until="'>\r\n\r\n> ")
    typing("get pods\n", until="<'get pods'>\r\n\r\n> ")
    typing("\x1b[A -A\n", until="<'get pods -A'>")
