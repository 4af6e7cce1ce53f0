"""The errors that users see. Each message names the file, the cause and the way out."""


class FusekitError(Exception):
    """Bad input: the command line prints the message and exits with status 1."""


class UsageError(FusekitError):
    """A wrong option or argument: the command line exits with status 2."""
