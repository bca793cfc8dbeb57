"""The one kind of error that commands print as a message instead of a traceback."""


class UserError(Exception):
    """A mistake that the user can put right. The message names the file, line or setting."""
