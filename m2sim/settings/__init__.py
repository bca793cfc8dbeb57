"""Every setting, and how a file, the environment and `--set` combine to give them."""
