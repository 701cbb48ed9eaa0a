"""Keeps a playbook on the node, and what its vaults contain out of the log.

The guards catch mistakes. They do not confine a playbook, which is approved code and can run any command.
"""

import os
import re

import countersign_check as check
import yaml
from ansible.parsing.vault import VaultLib
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import callback_loader, connection_loader
from ansible.plugins.lookup import LookupBase
from countersign_events import NODE, refuse, short, tell

try:
    from ansible.utils.unsafe_proxy import wrap_var
except ImportError:
    # Since 2.19, text is no template unless it is marked as one.
    wrap_var = str

HERE = {NODE["name"], "localhost", "127.0.0.1", "::1"}
# Whatever reached this host over SSH now runs on it.
LOCAL = {"local", "ssh", "smart", "paramiko", "paramiko_ssh"}
REMOTE_PATH = re.compile(r"^[^/]*:")
LONGEST_SECRET = 64 << 10
# sudo drops the variable by which the agent finds a task's processes, so each task is given it again.
MARK = {"COUNTERSIGN_TASK": wrap_var(os.environ["COUNTERSIGN_TASK"])}


def place(task):
    return str(task.get_path() or task.get_name()).replace(NODE["root"] + "/", "")


def guard_connections():
    load = connection_loader.get_with_context

    def load_local(name, *args, **kwargs):
        if short(name) not in LOCAL:
            refuse("the connection %s would reach another host" % name)
        return load("local", *args, **kwargs)

    connection_loader.get_with_context = load_local


def way_out(task):
    if task.delegate_to and task.delegate_to not in HERE:
        return "delegate_to %s" % task.delegate_to
    if short(task.action) == "add_host":
        return "add_host"
    # The task with which Ansible polls an async one is in no play.
    play_vars = task._parent._play.vars if task._parent else {}
    for name in ("ansible_host", "ansible_ssh_host"):
        for owner, its_vars in (("task", task.get_vars()), ("play", play_vars)):
            if its_vars.get(name, "localhost") not in tuple(HERE):
                return "the %s's own %s" % (owner, name)
    if short(task.action) == "synchronize":
        for path in (task.args.get("src"), task.args.get("dest")):
            if REMOTE_PATH.match(str(path)):
                return "synchronize with %s" % path
    return None


def guard_tasks():
    """An action is made for each item of each task that will run, once its arguments have their values."""
    make = ActionBase.__init__

    def make_guarded(self, *args, **kwargs):
        make(self, *args, **kwargs)
        task = self._task
        if way_out(task):
            refuse("%s: %s would reach another host" % (place(task), way_out(task)))
        check.begin_action(task, self._play_context)
        if short(task.action) != "raw":
            own = task.environment if isinstance(task.environment, list) else [task.environment or {}]
            task.environment = [MARK] + own

    ActionBase.__init__ = make_guarded


def guard_passwords():
    """A password that is made beside the playbook would be lost, and made anew by each run."""
    make = LookupBase.__init__

    def make_guarded(self, *args, **kwargs):
        make(self, *args, **kwargs)
        names = type(self).run.__globals__
        write = names.get("_write_password_file")
        if write is None or write.__name__ == "write_elsewhere":
            return

        def write_elsewhere(path, content):
            if os.path.realpath(os.fsdecode(path)).startswith(NODE["root"] + "/"):
                refuse("the password lookup would make a new password on each run, since no file beside the playbook "
                       "is kept: pass a secret in vars, or give it an absolute path on the node")
            if NODE["check"]:
                return None
            return write(path, content)

        names["_write_password_file"] = write_elsewhere

    LookupBase.__init__ = make_guarded


def texts_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def mask_vaults():
    decrypt = VaultLib.decrypt_and_get_vault_id

    def decrypt_and_tell(self, *args, **kwargs):
        result = decrypt(self, *args, **kwargs)
        plain = result[0].decode("utf-8", "replace")
        try:
            parsed = yaml.load(plain, Loader=yaml.BaseLoader)
        except yaml.YAMLError:
            parsed = None
        texts = texts_in(parsed) + [plain] if isinstance(parsed, (dict, list)) else [plain]
        for text in texts:
            if len(text) <= LONGEST_SECRET:
                tell(event="secret", detail=text)
        return result

    VaultLib.decrypt_and_get_vault_id = decrypt_and_tell


def install():
    guard_connections()
    guard_tasks()
    guard_passwords()
    mask_vaults()
    # A callback beside a playbook or in a role needs no setting, and could send the results anywhere.
    callback_loader.all = lambda *args, **kwargs: []
