import ssl
import stat
from ipaddress import ip_network

import pytest
from django.core.exceptions import ImproperlyConfigured

from mehet import environment
from mehet.celery import build_app

POSTGRES = "postgres://mehet@db.example.com/mehet"


@pytest.fixture
def read(monkeypatch, tmp_path):
    """Reads every variable as the settings do. Nothing is connected to."""

    def with_variables(**variables):
        monkeypatch.setattr(environment.env, "ENVIRON", {"MEHET_DATA_DIR": str(tmp_path / "data")} | variables)
        directory = environment.data_dir()
        return {
            "key": environment.secret_key(directory),
            "url": environment.base_url(),
            "networks": environment.allowed_networks(),
            "mail": environment.mail(),
            "database": environment.database(directory, pool_size=4),
        }

    return with_variables


@pytest.mark.filterwarnings("ignore:Engine not recognized")
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MEHET_SECRET_KEY", "hunter2"),
        ("MEHET_DATA_DIR", f"{__file__}/below-a-file"),
        ("MEHET_ALLOWED_NETWORKS", "10.0.0.0/33"),
        ("MEHET_ALLOWED_NETWORKS", "intranet"),
        ("MEHET_BASE_URL", "mehet.example.com"),
        ("MEHET_BASE_URL", "https://example.com/mehet"),
        ("MEHET_BASE_URL", "https://example.com:port"),
        ("MEHET_BASE_URL", "https://[example"),
        ("MEHET_BASE_URL", "https://me:hunter2@example.com"),
        ("DATABASE_URL", "mysql://me:hunter2@db.example.com/mehet"),
        ("DATABASE_URL", "postgres://me:hunter2/x@db.example.com/mehet"),
        ("DATABASE_URL", "db.example.com"),
        ("REDIS_URL", "redis://cache.example.com"),
        ("EMAIL_URL", "smtp://me:hunter2/x@mail.example.com"),
        ("EMAIL_URL", "smtp://me:hunter2%C5%91@mail.example.com"),
        ("EMAIL_URL", "hunter2:x@mail.example.com"),
        ("EMAIL_URL", "smtps://"),
    ],
)
def test_a_variable_that_cannot_work_is_refused_by_name_without_quoting_a_password(read, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as refusal:
        read(**{name: value})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "prefix"),
    [("redis://cache", "mehet0"), ("redis://cache/0", "mehet0"), ("redis://cache/3", "mehet3")],
)
def test_each_redis_database_has_channels_of_its_own(read, url, prefix):
    read(DATABASE_URL=POSTGRES, REDIS_URL=url)
    assert environment.channel_prefix() == prefix


def test_the_database_may_be_behind_a_socket(read):
    database = read(DATABASE_URL="postgres://mehet@%2Fcloudsql%2FShop%3Aeurope%3Adb/mehet")["database"]
    assert (database["HOST"], database["NAME"]) == ("/cloudsql/Shop:europe:db", "mehet")


def test_redis_needs_a_whole_url(read):
    with pytest.raises(ImproperlyConfigured, match="REDIS_URL must look like"):
        read(DATABASE_URL=POSTGRES, REDIS_URL="cache.example.com:6379")


def test_empty_variables_count_as_unset(read):
    names = ["MEHET_SECRET_KEY", "MEHET_BASE_URL", "MEHET_ALLOWED_NETWORKS", "DATABASE_URL", "REDIS_URL"]
    assert read(**dict.fromkeys(names, " ")) == read()
    assert read()["networks"] == []


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ("HTTPS://Mehet.Example.com/", "https://mehet.example.com"),
        ("https://example.com:443", "https://example.com"),
        ("http://example.com:8080", "http://example.com:8080"),
    ],
)
def test_the_base_url_becomes_the_origin_that_browsers_send(read, given, origin):
    assert read(MEHET_BASE_URL=given)["url"] == origin


def test_networks_may_be_listed_loosely(read):
    networks = read(MEHET_ALLOWED_NETWORKS="10.1.2.3/8, 127.0.0.1,fd00::/8,")["networks"]
    assert networks == [ip_network("10.0.0.0/8"), ip_network("127.0.0.1/32"), ip_network("fd00::/8")]


def test_the_generated_key_is_private_and_lasts(read, tmp_path):
    assert read()["key"] == read()["key"]
    assert stat.S_IMODE((tmp_path / "data/secret_key").stat().st_mode) == 0o600


def test_an_emptied_key_file_is_refused(read, tmp_path):
    read()
    (tmp_path / "data/secret_key").write_text("")
    with pytest.raises(ImproperlyConfigured, match="secret_key is damaged"):
        read()


@pytest.mark.parametrize("query", ["", "?ssl_ca_certs=/etc/ca.pem"])
def test_the_brokers_certificate_is_checked(settings, query):
    settings.REDIS_URL = f"rediss://cache.example.com/0{query}"
    assert build_app().connection_for_write().ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED
