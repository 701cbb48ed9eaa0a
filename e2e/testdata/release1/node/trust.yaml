allowed_signers: |
  reviewer ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFa+3SNYvUp8SznykinNw7tMN6eAnPK3qIrozb7iw2DY root@vm
projects: [{match: '*', threshold: 1}]
