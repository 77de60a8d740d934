"""The one error that bad input raises, in every package."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line that names the cause and the remedy."""
