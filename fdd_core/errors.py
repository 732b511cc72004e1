"""The one exception that users are meant to see."""


class InputError(ValueError):
    """A refusal of a user's input. The message names the cause and the fix."""
