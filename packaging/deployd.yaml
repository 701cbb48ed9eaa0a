# The settings of deployd. Each key is a flag of: deployd serve --help
master-key: /etc/deployd/master.key
metrics-listen: 127.0.0.1:7402
