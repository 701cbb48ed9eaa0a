"""What the agent has told Ansible, and what Ansible tells the agent. events.go reads the latter."""

import json
import os
import re

from ansible.errors import AnsibleError

with open(os.environ["COUNTERSIGN_ANSIBLE"], encoding="utf-8") as given:
    NODE = json.load(given)

# Newer versions take standard output away from their workers.
EVENTS = os.dup(1)


def tell(**event):
    data = ("%s%s\n" % (NODE["marker"], json.dumps(event))).encode()
    while data:
        data = data[os.write(EVENTS, data):]


def refuse(message):
    """The event fails the agent's task, even if ignore_errors or a rescue catches the error."""
    tell(event="refused", detail=message)
    raise AnsibleError(message)


def short(name):
    return re.sub(r"^ansible\.(builtin|legacy|posix)\.", "", str(name))
