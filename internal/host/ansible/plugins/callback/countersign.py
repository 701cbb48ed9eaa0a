"""Tells the agent how each task went. events.go reads what this writes."""

import json

import countersign_check as check
from ansible.plugins.callback import CallbackBase
from countersign_events import NODE, short, tell

DOCUMENTATION = """
name: countersign
type: stdout
short_description: Events for the agent
description: Events for the agent.
"""

LONGEST = 16 << 10
INCLUDES = ("include_tasks", "include_role", "include")
# These change nothing on the host, whatever they are given.
INERT = ("assert", "debug", "fail", "find", "include_vars", "set_fact", "slurp", "stat")


def parts_of(result):
    """Returns a result's task and values, which 2.19 has renamed."""
    if hasattr(result, "result"):
        return result.task, result.result
    return result._task, result._result


def items_of(values):
    items = values.get("results")
    return [item for item in items if hasattr(item, "get")] if isinstance(items, list) else []


def spell(value):
    return value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)


def is_deed(task):
    """Reports whether the task says that it has changed something however the host is."""
    action, args = short(task.action), task.args
    return (
        args.get("state") in ("restarted", "reloaded")
        or (args.get("state") == "touch" and args.get("modification_time") != "preserve")
        or action in ("tempfile", "debug", "set_fact", "group_by")
        or ("update_cache" in args and not {"name", "pkg", "package", "deb", "upgrade", "repo"} & set(args))
    )


def has_rescue(task):
    return task is not None and bool(getattr(task, "rescue", None) or has_rescue(task._parent))


def why_failed(values):
    failed = [item for item in items_of(values) if item.get("failed")]
    if failed:
        return "\n".join(dict.fromkeys(why_failed(item) for item in failed))
    keys = ("censored", "msg", "message", "reason", "stderr", "module_stderr", "stdout")
    return "\n".join(spell(values[key]).strip() for key in keys if values.get(key))


def what_changed(values):
    changed = [item for item in items_of(values) if item.get("changed")] or [values]
    paths = [item.get("dest") or item.get("path") for item in changed]
    return ", ".join(path for path in paths if isinstance(path, str))


def what_debug_says(values):
    said = [spell(value) for item in items_of(values) or [values] for key, value in item.items()
            if not key.startswith(("_", "ansible_loop")) and key not in ("changed", "failed", "item", "warnings")]
    return "\n".join(said)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "countersign"

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.play = None
        self.handlers = set()
        # In check mode, a task may fail for want of what an earlier one has not done, or has not read.
        self.undone = self.unread = False
        self.excused = set()

    def ended(self, result, outcome, detail=""):
        task, values = parts_of(result)
        doubt = check.doubt_about(task)
        check.end_task(task, values.get("ansible_facts") or {}, bool(doubt) or outcome in ("unchecked", "unknown"))
        if outcome == "ok" and short(task.action) in INCLUDES:
            return
        if short(task.action) in INERT or check.never_changes(task):
            outcome = "skipped" if outcome == "unchecked" else outcome
        elif doubt and outcome in ("ok", "changed", "skipped"):
            outcome, detail = "unknown", doubt
        name = getattr(result, "task_name", None) or task.get_name()
        if task._role and not name.startswith(task._role.get_name()):
            name = "%s : %s" % (task._role.get_name(), name)
        deed = task._uuid in self.handlers or is_deed(task)
        tell(event="task", name=name, outcome=outcome, detail=detail[:LONGEST], deed=deed,
             implicit=short(task.action) == "gather_facts")
        for warning in values.get("warnings") or []:
            self._display.warning(spell(warning))

    def v2_playbook_on_play_start(self, play):
        self.play = play
        tell(event="play")

    def v2_playbook_on_no_hosts_matched(self):
        tell(event="unmatched", name=self.play.get_name(), detail=",".join(str(host) for host in self.play.hosts))

    def v2_playbook_on_task_start(self, task, is_conditional):
        check.begin_task()
        if NODE["check"] and (self.undone or self.unread) and task.ignore_errors is not True:
            self.excused.add(task._uuid)
            task.ignore_errors = True

    def v2_playbook_on_handler_task_start(self, task):
        self.handlers.add(task._uuid)
        self.v2_playbook_on_task_start(task, False)

    def v2_runner_on_ok(self, result):
        task, values = parts_of(result)
        if values.get("changed"):
            self.undone = True
            self.ended(result, "changed", what_changed(values))
        else:
            self.ended(result, "ok", what_debug_says(values) if short(task.action) == "debug" else "")

    def v2_runner_on_failed(self, result, ignore_errors=False):
        task, values = parts_of(result)
        outcome = "unknown" if task._uuid in self.excused else "ignored" if ignore_errors else "failed"
        if outcome == "unknown" and not (self.undone or check.doubt_about(task) or has_rescue(task)):
            outcome = "broken"
        self.ended(result, outcome, why_failed(values))

    def v2_runner_on_unreachable(self, result):
        self.ended(result, "failed", why_failed(parts_of(result)[1]))

    def v2_runner_on_skipped(self, result):
        if check.has_begun():
            self.unread = True
            self.undone = self.undone or not check.never_changes(parts_of(result)[0])
        self.ended(result, "unchecked" if check.has_begun() else "skipped")

    def v2_playbook_on_stats(self, stats):
        tell(event="end")
