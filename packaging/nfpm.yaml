# scripts/dist fills this in for each program, and adds the last part for those that are services.
name: countersign-@ROLE@
arch: @ARCH@
version: "@VERSION@"
version_schema: none
section: admin
maintainer: Countersign
description: "@PROGRAM@, of the Countersign deployment control plane"
recommends: [ca-certificates]
contents:
  - {src: "@BIN@", dst: /usr/bin/@PROGRAM@, file_info: {mode: 0755}}
  - {src: "@SHARE@/man/*", dst: /usr/share/man/man1/, file_info: {mode: 0644}}
  - {src: "@SHARE@/completions/@PROGRAM@.bash", dst: /usr/share/bash-completion/completions/@PROGRAM@, file_info: {mode: 0644}}
  - {src: "@SHARE@/completions/@PROGRAM@.fish", dst: /usr/share/fish/vendor_completions.d/@PROGRAM@.fish, file_info: {mode: 0644}}
  - {src: "@SHARE@/completions/@PROGRAM@.zsh", dst: /usr/share/zsh/vendor-completions/_@PROGRAM@, file_info: {mode: 0644}, packager: deb}
  - {src: "@SHARE@/completions/@PROGRAM@.zsh", dst: /usr/share/zsh/site-functions/_@PROGRAM@, file_info: {mode: 0644}, packager: rpm}
# A service:
  - {src: packaging/@PROGRAM@.service, dst: /usr/lib/systemd/system/@PROGRAM@.service, file_info: {mode: 0644}}
  - {src: packaging/@PROGRAM@.yaml, dst: /etc/@PROGRAM@/@PROGRAM@.yaml, type: config|noreplace, file_info: {mode: 0644}}
scripts:
  postinstall: "@SCRIPTS@/postinstall"
  preremove: "@SCRIPTS@/preremove"
