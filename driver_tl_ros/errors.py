"""Failures that the user can mend. Commands and nodes show them as one line, not a traceback."""


class UserError(Exception):
    """A bad input or setting. The message is one line that names the cause and the remedy."""


class DamagedFileError(UserError):
    """A stored model or profile that cannot be read."""


class MissingPackageError(UserError):
    """An optional package is not installed. Whatever does not need it goes on."""
