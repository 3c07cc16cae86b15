"""The failures that reach a user as a message, not a traceback."""


class SweepError(Exception):
    """The sweep could not do its work."""

    exit_code = 1


class InputError(SweepError):
    """A spec, a data file or a command is at fault; the message names the cause and the fix."""

    exit_code = 2


class InvalidTrial(Exception):
    """These settings make no model. The trial is `invalid` and the sweep goes on."""
