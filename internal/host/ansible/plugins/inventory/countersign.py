"""Makes the node the inventory's one host.

Ansible loads this before it reads a playbook or a var, and forks its workers later, so all of them have what it installs.
"""

import os
import re
import sys

from ansible.plugins.inventory import BaseInventoryPlugin
from jinja2 import nodes
from jinja2.parser import Parser

sys.path.append(os.path.join(os.path.dirname(os.path.dirname(__file__)), "lib"))

import countersign_check as check
import countersign_guards as guards
from countersign_events import NODE, refuse

DOCUMENTATION = """
name: countersign
short_description: The node that the agent runs on
description: The node that the agent runs on.
"""


def is_name(node, name):
    return isinstance(node, nodes.Name) and node.name == name


def allow_tests_of_membership():
    """Makes `inventory_hostname in groups.db` false for a group that is gone, any other use of which is an error."""
    parse = Parser.parse_compare

    def parse_leniently(self):
        test = parse(self)
        if isinstance(test, nodes.Compare) and is_name(test.expr, "inventory_hostname"):
            operand = test.ops[0]
            if operand.op in ("in", "notin") and is_name(getattr(operand.expr, "node", None), "groups"):
                operand.expr = nodes.Filter(operand.expr, "default", [nodes.List([])], [], None, None, lineno=test.lineno)
        return test

    Parser.parse_compare = parse_leniently


def refuse_lost_groups(lost):
    """Without the vars of a group, the defaults of roles would stand in silently."""
    unsettled = sorted(group for group in lost if re.sub(r"\W", "_", group) + "_false" not in NODE["groups"])
    if unsettled:
        refuse("the inventory has %s in %s, and no label of the node puts it there. Give it the label %s=true, or %s=false to do without "
               "that group's plays and vars" % (NODE["name"], ", ".join(unsettled), unsettled[0], unsettled[0]))


def refuse_other_name(inventory, loader, folders):
    """Where hosts like this one have vars of their own, a node that has none is likely one of them under another name."""

    def has_vars_file(name):
        return any(loader.find_vars_files(os.path.join(folder, "host_vars"), name) for folder in folders)

    if has_vars_file(NODE["name"]):
        return
    for host in inventory.hosts.values():
        groups = {group.name for group in host.get_groups()} - {"all", "ungrouped"}
        has_vars = has_vars_file(host.name) or any(not key.startswith(("ansible_", "inventory_")) for key in host.vars)
        if has_vars and (not groups or groups & set(NODE["groups"])):
            refuse("the inventory gives %s vars of its own, and has no host %s. If that is this node, rename it in the inventory "
                   "and in host_vars. Otherwise add the node to the inventory" % (host.name, NODE["name"]))


guards.install()
check.install()
allow_tests_of_membership()


class InventoryModule(BaseInventoryPlugin):
    """Comes after the team's own inventory, and keeps only the vars that it has for this node."""

    NAME = "countersign"

    def verify_file(self, path):
        return path.endswith(".countersign")

    def parse(self, inventory, loader, path, cache=True):
        super().parse(inventory, loader, path, cache)
        name = NODE["name"]
        own = inventory.hosts.get(name)
        if own is None:
            refuse_other_name(inventory, loader, [os.path.dirname(path), NODE["playbook_dir"]])
        own_vars = dict(own.vars) if own else {}
        listed = {group.name for group in inventory.groups.values() if own in group.hosts}
        for host in list(inventory.hosts.values()):
            inventory.remove_host(host)
        inventory.localhost = None

        inventory.add_host(name, group="all")
        for key, value in own_vars.items():
            inventory.set_variable(name, key, value)
        for group in NODE["groups"]:
            inventory.add_child(inventory.add_group(group), name)

        kept = {group.name for group in inventory.hosts[name].get_groups()} | {"all", "ungrouped"}
        # An empty group would render as an empty list of servers, where a missing one is an error.
        for group in set(inventory.groups) - kept:
            del inventory.groups[group]
        for group in inventory.groups.values():
            group.child_groups = [child for child in group.child_groups if child.name in kept]
            group.clear_hosts_cache()
        refuse_lost_groups(listed - kept - {name})
