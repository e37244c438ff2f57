"""The exceptions that end a job early."""


class InputError(ValueError):
    """Bad input. The message is one sentence for the user that names the cause."""


class Cancelled(Exception):
    """The user stopped the work."""
