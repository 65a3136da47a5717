from allauth.account import auth_backends


class AuthenticationBackend(auth_backends.AuthenticationBackend):  # type: ignore[misc]
    """Every stored session names this class by its path, so moving it would sign everyone out."""
