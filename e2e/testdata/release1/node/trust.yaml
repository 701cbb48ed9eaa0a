allowed_signers: |
  reviewer ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIPwgZUTZNpeAAM8xxaYpFgsft/gByLmepTqIZi131XqU root@vm
projects: [{match: '*', threshold: 1}]
