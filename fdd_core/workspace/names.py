"""What a data set or a model may be called."""

from fdd_core.errors import InputError

LONGEST_NAME = 200


def checked_name(name: str, of_what: str) -> str:
    """A page shows a run of spaces as one, so two names may not differ by that alone."""
    if not 0 < len(name := " ".join(name.split())) <= LONGEST_NAME:
        raise InputError(f"Give the {of_what} a name of 1 to {LONGEST_NAME} characters.")
    return name
