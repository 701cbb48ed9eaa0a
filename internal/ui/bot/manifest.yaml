display_information:
  name: Countersign
  description: Approve deployments, and follow them to their end
  background_color: "#2f5bd3"
features:
  bot_user:
    display_name: Countersign
    always_online: true
  slash_commands:
    - command: /deploy
      description: Propose a change, or see where things stand
      usage_hint: prepare PROJECT… | show ID | cancel ID | retry ID | rollback PROJECT | run PROJECT | restart PROJECT | status | logs PROJECT | help
      should_escape: false
oauth_config:
  scopes:
    bot: [chat:write, commands]
settings:
  socket_mode_enabled: true
  interactivity:
    is_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
