"""One file for each command, named for it. No command imports another."""
