"""Which commands a rule's `programs` allows in a container.

Only lists of what is allowed make sense: any list of what is not is passed with `sh -c`, or a copy of the program.
"""

import re
import shlex
from collections.abc import Sequence

_USUAL_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin")
# Given arguments, these run whatever they are told to.
_LAUNCHER = re.compile(
    r"(?:[abdkz]|ba|da|t?c|fi|pw)?sh|busybox|toybox|env|xargs|find|[gmn]?awk|sed|tar|make|git|ssh|su|sudo|doas|gosu"
    r"|chroot|nsenter|unshare|nice|ionice|nohup|setsid|stdbuf|flock|time|timeout|watch|strace|gdb|script|tini"
    r"|(?:python|perl|ruby|node|php|lua|java)[\d.]*|ld[-.].*"
)


def allows(programs: Sequence[str], command: Sequence[str]) -> bool:
    """Return whether the command is listed: `ls` with any arguments, `nginx -t` exactly, `redis-cli info *` by prefix.

    A shell or other launcher listed by itself may run only without arguments; `sh *` allows everything, and says so.
    """
    folder, _, name = command[0].rpartition("/")
    spellings = {command[0], name} if folder in _USUAL_FOLDERS else {command[0]}
    for program, *arguments in map(shlex.split, programs):
        if not arguments and not _LAUNCHER.fullmatch(program.rpartition("/")[2]):
            arguments = ["*"]
        open_ended = arguments[-1:] == ["*"]
        fixed = arguments[:-1] if open_ended else arguments
        if program in spellings and list(command[1 : len(fixed) + 1] if open_ended else command[1:]) == fixed:
            return True
    return False
