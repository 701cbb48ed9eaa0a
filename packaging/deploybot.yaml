# The settings of deploybot. Each key is a flag of: deploybot run --help
# Its three tokens go beside this file, for root alone: bot.token, xapp.token and xoxb.token.
state-dir: /var/lib/deploybot
# server: https://deploy.example.com:7400
# channel: ["shop=C0123456789", "*=#deploys"]
