"""The person behind the request being served."""

from fdd_web.access.rules import Role


def user_name() -> str:
    return "local user"


def allowed(role: Role) -> bool:
    """Whether this user has at least `role`, so that a screen can disable what the server would refuse."""
    return True


def record(action: str, subject: str) -> None:
    """Add to the audit trail, as in record("deleted data set", name)."""
