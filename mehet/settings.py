from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext

from mehet import environment

django_stubs_ext.monkeypatch()

PACKAGE = Path(__file__).resolve().parent
# A wheel carries templates and static files inside the package; a checkout has them at its top.
ASSETS = PACKAGE / "assets" if (PACKAGE / "assets").is_dir() else PACKAGE.parent

DEBUG = False
IS_DEMO = False
DATA_DIR = environment.data_dir()
SECRET_KEY = environment.secret_key(DATA_DIR)
BASE_URL = environment.base_url()
ALLOWED_NETWORKS = environment.allowed_networks()
REDIS_URL = environment.text("REDIS_URL")

WEB_THREADS = 12
WORKER_THREADS = {"actions": 32, "background": 32, "runs": 256, "mail": 4, "chat": 8}

DATABASES = {"default": environment.database(DATA_DIR, pool_size=WEB_THREADS + 4)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CHANNEL_LAYERS: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 1000}}
}
if REDIS_URL:
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {
            "hosts": [{"address": REDIS_URL, "socket_connect_timeout": 1}],
            "prefix": environment.channel_prefix(),
        },
    }

INSTALLED_APPS = [
    "mehet",
    "slack_app",
    "pages",
    "alerts",
    "agents",
    "approvals",
    "tenants",
    "unfold.apps.BasicAppConfig",
    "tenants.apps.TenantAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "ninja",
]

MIDDLEWARE = [
    "mehet.health.health_middleware",
    "mehet.metrics.metrics_middleware",
    "django.middleware.security.SecurityMiddleware",
    "mehet.middleware.content_security_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "mehet.middleware.chosen_language",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "tenants.signin.second_factor.guard_its_own_pages",
    "django_htmx.middleware.HtmxMiddleware",
    "tenants.admin.scope.admin_scope_middleware",
]

ROOT_URLCONF = "mehet.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("hu", "Magyar")]
LOCALE_PATHS = [ASSETS / "locale"]
TIME_ZONE = "UTC"

_host = urlsplit(BASE_URL).hostname or ""
_loopback = ["127.0.0.1", "localhost", "[::1]"]
ALLOWED_HOSTS = _loopback if _host in ("127.0.0.1", "localhost", "::1") else [f"[{_host}]" if ":" in _host else _host]
CSRF_TRUSTED_ORIGINS = [BASE_URL]
if BASE_URL.startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")  # Mehet speaks no TLS, so there is a proxy.
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
METRICS_TOKEN = environment.text("MEHET_METRICS_TOKEN")
DATA_UPLOAD_MAX_MEMORY_SIZE = 1024 * 1024

AUTH_USER_MODEL = "tenants.User"
AUTHENTICATION_BACKENDS = ["tenants.signin.sessions.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_ADAPTER = "tenants.signin.adapters.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGIN_ON_PASSWORD_RESET = True
ACCOUNT_EMAIL_SUBJECT_PREFIX = "[Mehet] "
ACCOUNT_DEFAULT_HTTP_PROTOCOL = urlsplit(BASE_URL).scheme
ACCOUNT_REAUTHENTICATION_METHODS = ["password", "mfa"]
ACCOUNT_REAUTHENTICATION_TIMEOUT = 15 * 60  # A new member may have to install an authenticator app first.
MFA_ADAPTER = "tenants.signin.adapters.MfaAdapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True  # Nobody chooses their own address.
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
MFA_TOTP_ISSUER = "Mehet"
MFA_TOTP_TOLERANCE = 1
SOCIALACCOUNT_ADAPTER = "tenants.signin.single_sign_on.SocialAdapter"
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": environment.identity_providers(), "OAUTH_PKCE_ENABLED": True}}
# Throttling counts here, so that it holds across processes and while Redis is down.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "mehet_cache",
        "OPTIONS": {"MAX_ENTRIES": 50_000},
    }
}

vars().update(environment.mail())
SENDS_MAIL = bool(environment.text("EMAIL_URL"))
DEFAULT_FROM_EMAIL = (
    environment.text("MEHET_MAIL_FROM") or f"mehet@{'localhost' if _loopback == ALLOWED_HOSTS else _host}"
)
EMAIL_TIMEOUT = 10

UNFOLD = {
    "SITE_TITLE": "Mehet admin",
    "SITE_HEADER": "Mehet",
    "SITE_SYMBOL": "check",
    "STYLES": [f"{STATIC_URL}mehet/admin.css"],
    "SCRIPTS": [f"{STATIC_URL}mehet/admin.js"],
    "SIDEBAR": {"navigation": "mehet.admin_menu.sidebar"},
    "COLORS": {
        "primary": {
            str(shade): f"oklch({lightness}% {chroma} 158)"
            for shade, lightness, chroma in [
                (50, 97, 0.02),
                (100, 94, 0.04),
                (200, 89, 0.07),
                (300, 82, 0.11),
                (400, 73, 0.14),
                (500, 63, 0.14),
                (600, 49, 0.11),
                (700, 43, 0.10),
                (800, 37, 0.08),
                (900, 31, 0.07),
                (950, 23, 0.05),
            ]
        }
    },
}

_log_format = environment.log_format()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "infra.logs.PlainFormatter",
            "format": "{asctime} {levelname} {name}: {message}",
            "style": "{",
        },
        "json": {"class": "infra.logs.JsonFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": _log_format}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "approvals": {"level": "INFO" if _log_format == "json" else "WARNING"},
        # Its tracebacks quote what a server sent. The outcome of each call is recorded anyway.
        "mcp.client": {"level": "CRITICAL"},
    },
}
