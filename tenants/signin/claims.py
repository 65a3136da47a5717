"""Reads what an OpenID Connect provider says about the person who has just signed in there."""

from dataclasses import dataclass
from typing import Any, Self

# Entra ID gives a person without a mailbox no `email`, but their sign-in name usually has the same form.
ADDRESS_CLAIMS = ("email", "preferred_username", "upn")


class InvalidClaims(Exception):
    pass


def _is_true(claim: Any) -> bool:
    """Some providers send a boolean as text."""
    return str(claim).lower() in ("true", "1")


def _address(claim: Any) -> str:
    if not isinstance(claim, str) or "@" not in claim or not claim.isprintable():
        return ""
    # Lowering other letters can turn one address into another: the Kelvin sign becomes a plain k.
    return claim.lower() if claim.isascii() else claim


@dataclass(frozen=True)
class Claims:
    issuer: str
    subject: str
    addresses: list[str]  # The person, or an admin of the directory, may have typed anything here.
    verified_addresses: list[str]

    @classmethod
    def of(cls, answers: dict[str, Any]) -> Self:
        """`answers` holds the ID token, whose issuer, audience and expiry allauth has checked, and the userinfo."""
        token, userinfo = answers.get("id_token") or {}, answers.get("userinfo") or {}
        if not token.get("sub"):
            raise InvalidClaims("There is no ID token, or it has no subject.")
        if userinfo and userinfo.get("sub") != token["sub"]:
            raise InvalidClaims("The ID token and the userinfo are about different people.")
        # A mark counts only for the address beside it, because the two documents can name different ones.
        verified = [each.get("email") for each in (token, userinfo) if _is_true(each.get("email_verified"))]
        if _is_true(token.get("xms_edov")):  # Entra ID sends this instead of `email_verified`.
            verified.append(token.get("email"))
        named = [each.get(name) for name in ADDRESS_CLAIMS for each in (token, userinfo)]
        return cls(
            issuer=token["iss"],
            subject=str(token["sub"]),
            addresses=[*filter(None, map(_address, named))],
            verified_addresses=[*filter(None, map(_address, verified))],
        )
