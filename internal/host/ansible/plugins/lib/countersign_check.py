"""Decides what really runs in check mode, and follows the results that it has to make up.

A command that check mode passes over still registers a result, with no output. What a later task makes of that is a guess:
it is no drift, and is not acted on.
"""

import mmap

from countersign_events import NODE, short
from jinja2.runtime import Context

# These have no check mode, and only their author knows whether they change anything.
OPAQUE = ("command", "shell", "raw", "script", "uri")
# The vars whose values are guesses, and the includes that a guess has led to.
GUESSED_VARS, GUESSED_INCLUDES = set(), set()


class Shared:
    """A short text that a worker leaves for the callback. With one host, there is one worker at a time."""

    SIZE = 256

    def __init__(self):
        self.memory = mmap.mmap(-1, self.SIZE)

    def set(self, text):
        self.memory[:] = text.encode()[:self.SIZE].ljust(self.SIZE, b"\0")

    def get(self):
        return self.memory[:].rstrip(b"\0").decode(errors="ignore")


# Of the task in hand: the guessed var that it has read, and its action if that has begun.
READ, BEGUN = Shared(), Shared()


def install():
    if not NODE["check"]:
        return
    resolve = Context.resolve_or_missing

    def resolve_and_note(self, key):
        if key in GUESSED_VARS:
            READ.set(key)
        return resolve(self, key)

    Context.resolve_or_missing = resolve_and_note


def never_changes(task):
    conditions = task.changed_when if isinstance(task.changed_when, list) else [task.changed_when]
    return any(str(condition).lower() in ("false", "no") for condition in conditions)


def doubt_about(task):
    """Says why the task in hand rests on a guess, if it does."""
    if READ.get():
        return "it reads " + READ.get()
    while task is not None:
        if task._uuid in GUESSED_INCLUDES:
            return "its include depends on them"
        task = task._parent
    return ""


def begin_task():
    READ.set("")
    BEGUN.set("")


def begin_action(task, play_context):
    """Is called in the worker, once the task's condition holds and its arguments have their values."""
    if NODE["check"]:
        BEGUN.set(short(task.action))
        # From here on, as in changed_when, the name stands for the task's own result.
        GUESSED_VARS.difference_update(registers(task))
        if short(task.action) not in OPAQUE or not never_changes(task) or doubt_about(task):
            task.check_mode = play_context.check_mode = True
    if task.check_mode:
        task.async_val = 0  # Ansible would fail the task, which would look like drift


def has_begun():
    """Tells a module that check mode has passed over from a condition that is false, even under no_log."""
    return bool(BEGUN.get())


def registers(task):
    return {task.register} if isinstance(task.register, str) else set(task.register or ())


def end_task(task, facts, is_guess):
    """Notes whether the vars that a task has set are guesses."""
    names = registers(task) | set(facts)
    if short(task.action) == "set_fact" and (is_guess or has_begun()):
        names |= set(task.args)
    if is_guess:
        GUESSED_VARS.update(names)
        GUESSED_INCLUDES.add(task._uuid)
    else:
        GUESSED_VARS.difference_update(names)
        GUESSED_INCLUDES.discard(task._uuid)
