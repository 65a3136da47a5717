"""Reads the environment variables, and refuses those that cannot work."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from redis.connection import parse_url

from infra.db.postgresql import Connection

env = environ.Env()

SHORTEST_SECRET_KEY = 32
LARGEST_LOG = 4 * 1024 * 1024  # Of SQLite's write-ahead log, before it is checkpointed.
SMTPS_PORT = 465
STARTTLS_PORTS = (25, 587)


def text(name: str) -> str:
    """A variable that is set but empty counts as not set."""
    return str(env.ENVIRON.get(name, "")).strip()


def data_dir() -> Path:
    path = Path(text("MEHET_DATA_DIR") or "~/.local/share/mehet").expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"MEHET_DATA_DIR: cannot use {path}: {error.strerror}.") from error
    return path


def secret_key(directory: Path) -> str:
    if given := text("MEHET_SECRET_KEY"):
        if len(given) < SHORTEST_SECRET_KEY:
            raise ImproperlyConfigured(f"MEHET_SECRET_KEY needs {SHORTEST_SECRET_KEY} characters or more.")
        return given
    path = directory / "secret_key"
    with FileLock(directory / "secret_key.lock"):  # A server and a worker may start at the same moment.
        if not path.exists():
            draft = path.with_suffix(".new")
            draft.touch(mode=0o600)
            draft.write_text(secrets.token_urlsafe(48))
            draft.rename(path)
        if len(stored := path.read_text().strip()) < SHORTEST_SECRET_KEY:
            raise ImproperlyConfigured(f"{path} is damaged. Restore it, or set MEHET_SECRET_KEY.")
        return stored


def base_url() -> str:
    url = (text("MEHET_BASE_URL") or "http://127.0.0.1:8000").rstrip("/")
    with suppress(ValueError):
        parts = urlsplit(url)
        more = parts.path or parts.query or parts.fragment or "@" in parts.netloc or " " in url
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not more:
            # Browsers leave the usual port out of the Origin header, which has to match.
            usual_port = ":443" if parts.scheme == "https" else ":80"
            return f"{parts.scheme}://{parts.netloc.lower().removesuffix(usual_port)}"
    raise ImproperlyConfigured("MEHET_BASE_URL must look like https://mehet.example.com, with no path or password.")


def allowed_networks() -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(cidr, strict=False) for cidr in text("MEHET_ALLOWED_NETWORKS").replace(",", " ").split()]
    except ValueError as error:
        raise ImproperlyConfigured(f"MEHET_ALLOWED_NETWORKS takes CIDRs such as 10.0.0.0/8: {error}.") from error


def log_format() -> str:
    if (chosen := text("MEHET_LOG_FORMAT").lower() or "plain") not in ("plain", "json"):
        raise ImproperlyConfigured("MEHET_LOG_FORMAT must be plain or json.")
    return chosen


def identity_providers() -> list[dict[str, Any]]:
    if not (url := text("MEHET_OIDC_URL")):
        return []
    client_id, secret = text("MEHET_OIDC_CLIENT_ID"), text("MEHET_OIDC_CLIENT_SECRET")
    if not (client_id and secret and url.startswith(("https://", "http://"))):
        raise ImproperlyConfigured(
            "MEHET_OIDC_URL must be an address, and needs MEHET_OIDC_CLIENT_ID and _CLIENT_SECRET."
        )
    name, settings = text("MEHET_OIDC_NAME") or urlsplit(url).hostname, {"server_url": url.rstrip("/")}
    return [{"provider_id": "sso", "name": name, "client_id": client_id, "secret": secret, "settings": settings}]


def _parsed_url(name: str, parse: Callable[[str], Any], default: str = "") -> dict[str, Any]:
    try:
        return dict(parse(text(name) or default))
    except ValueError:  # Its text can quote a piece of the password.
        raise ImproperlyConfigured(f"{name} cannot be read. Percent-encode its password.") from None


def mail() -> dict[str, Any]:
    """django-environ reads smtps as STARTTLS even on port 465, and would send a password over plain smtp."""
    config = _parsed_url("EMAIL_URL", _mail_url_config, "consolemail://")
    if not (scheme := urlsplit(text("EMAIL_URL")).scheme).startswith("smtp"):
        return config
    user, password = config["EMAIL_HOST_USER"] or "", config["EMAIL_HOST_PASSWORD"] or ""
    if not config["EMAIL_HOST"] or not f"{user}{password}".isascii():  # smtplib can send no other characters.
        raise ImproperlyConfigured("EMAIL_URL needs a host, and its user name and password must be ASCII.")
    port = config["EMAIL_PORT"] or (SMTPS_PORT if scheme in ("smtps", "smtp+ssl") else 25)
    starts_with_tls = bool(
        port == SMTPS_PORT or config.get("EMAIL_USE_SSL") or (scheme == "smtps" and port not in STARTTLS_PORTS)
    )
    needs_starttls = not starts_with_tls and bool(password or scheme != "smtp" or config.get("EMAIL_USE_TLS"))
    return config | {"EMAIL_PORT": port, "EMAIL_USE_SSL": starts_with_tls, "EMAIL_USE_TLS": needs_starttls}


def _mail_url_config(url: str) -> Any:
    if urlsplit(url).scheme not in env.EMAIL_SCHEMES:
        raise ImproperlyConfigured("EMAIL_URL must look like smtps://user:password@mail.example.com:465.")
    return env.email_url_config(url)


def broker_url(redis_url: str) -> str:
    """Kombu spells a socket and a database's number in its own way, and checks no certificate unless it is told to."""
    if not redis_url:
        return "memory://localhost/"
    parts, number = urlsplit(redis_url), parse_url(redis_url).get("db", 0)  # type: ignore[no-untyped-call]
    query = {name: value for name, value in parse_qsl(parts.query) if name != "db"}
    if parts.scheme == "unix":
        return f"redis+socket://{parts.netloc}{parts.path}?{urlencode(query | {'virtual_host': number})}"
    if parts.scheme == "rediss":
        query.setdefault("ssl_cert_reqs", "required")
    return parts._replace(path=f"/{number}", query=urlencode(query)).geturl()


def channel_prefix() -> str:
    """Redis pub/sub ignores database numbers, so installations that share a server would get each other's pushes."""
    return f"mehet{_parsed_url('REDIS_URL', parse_url).get('db', 0)}"


def _postgres_options(given: dict[str, Any], pool_size: int) -> dict[str, Any]:
    # The pool doubles its wait after each failure. Giving up early lets the next request connect at once.
    pool = {"min_size": 2, "max_size": pool_size, "timeout": 5, "reconnect_timeout": 2, "connection_class": Connection}
    options = {"connect_timeout": 5, "prepare_threshold": 2, "pool": pool} | given
    if role := options.pop("assume_role", ""):  # Django's own way of setting it fails inside a pool.
        escaped = re.sub(r"([\\ ])", r"\\\1", str(role))
        options["options"] = f"{options.get('options', '')} -c role={escaped}".strip()
    return options


def _keep_private(file: Path) -> None:
    """The folder may be open to everyone. SQLite gives the files beside the database the database's own mode."""
    try:
        if not file.exists():
            file.touch(mode=0o600)
        for each in (file, Path(f"{file}-wal"), Path(f"{file}-shm")):
            with suppress(FileNotFoundError):
                if (mode := each.stat().st_mode) & 0o077:
                    each.chmod(mode & 0o700)
    except OSError as error:
        raise ImproperlyConfigured(f"Cannot make {file} private to this user: {error.strerror}.") from error


def database(directory: Path, *, pool_size: int) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": directory / "mehet.sqlite3"}
    if text("DATABASE_URL"):
        config = _parsed_url("DATABASE_URL", env.db_url_config)
    if text("REDIS_URL") and not text("REDIS_URL").startswith(("redis://", "rediss://", "unix://")):
        raise ImproperlyConfigured("REDIS_URL must look like redis://host:6379/0.")
    if config.get("ENGINE") == "django.db.backends.postgresql":
        options = _postgres_options(config.get("OPTIONS", {}), pool_size)
        host = unquote(config["HOST"])  # A URL holds the folder of a socket percent-encoded.
        pooling = {"CONN_MAX_AGE": 0, "CONN_HEALTH_CHECKS": True, "DISABLE_SERVER_SIDE_CURSORS": True}
        return config | pooling | {"HOST": host, "OPTIONS": options}
    if config.get("ENGINE") != "django.db.backends.sqlite3":
        raise ImproperlyConfigured("DATABASE_URL must name a PostgreSQL database: postgres://user:password@host/name")
    if text("REDIS_URL"):
        raise ImproperlyConfigured("REDIS_URL needs PostgreSQL. Set DATABASE_URL too, or unset REDIS_URL.")
    _keep_private(Path(config["NAME"]).resolve())
    # `mehet.checkpoints` makes the checkpoints, and says why SQLite must not.
    log = f"PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={LARGEST_LOG}"
    pragmas = f"{log}; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
    options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": pragmas}
    return config | {"CONN_MAX_AGE": None, "OPTIONS": options}
