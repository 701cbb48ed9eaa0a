# The settings of node-agent. Each key is a flag of: node-agent run --help
state-dir: /var/lib/node-agent
