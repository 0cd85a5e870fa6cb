import subprocess

import kombu.pools
import pytest

from foldlight_services.broker import MOST_WAKE_UPS, QUEUE, CeleryDispatcher
from foldlight_services.problems import SetupError
from tests.support.backends import Redis, program
from tests.support.server import free_port


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """It also speaks TLS, with a certificate that it signed itself, for 127.0.0.1 alone."""
    folder = tmp_path_factory.mktemp("redis")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    command = [program("openssl"), *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    server = Redis(folder)
    server.tls_port, server.certificate = free_port(), folder / "cert.pem"
    server.command += ["--tls-port", server.tls_port, "--tls-auth-clients", "no"]
    server.command += ["--tls-cert-file", "cert.pem", "--tls-key-file", "key.pem"]
    with server:
        yield server


@pytest.fixture(autouse=True)
def _empty(redis):
    redis.client.flushall()
    # Kombu shares connections between URLs that differ only in their options.
    kombu.pools.reset()


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("127.0.0.1:{port}/0", "self.signed"),
        ("127.0.0.1:{port}/0?ssl_cert_reqs=requried", "ssl_cert_reqs must be"),
        ("localhost:{port}/0?ssl_ca_certs={certificate}", "mismatch"),
    ],
)
def test_a_certificate_is_verified(redis, address, cause):
    url = "rediss://" + address.format(port=redis.tls_port, certificate=redis.certificate)
    with pytest.raises(SetupError, match=cause):
        CeleryDispatcher(url).probe()


@pytest.mark.parametrize("query", ["ssl_ca_certs={}", "ssl_cert_reqs=none"])
def test_a_certificate_can_be_trusted_or_waived(redis, query):
    url = f"rediss://127.0.0.1:{redis.tls_port}/0?{query.format(redis.certificate)}"
    dispatcher = CeleryDispatcher(url)
    dispatcher.wake()
    assert dispatcher.pending() == 1


@pytest.mark.parametrize("name", ["CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"])
def test_another_programs_celery_settings_are_ignored(redis, monkeypatch, name):
    monkeypatch.setenv(name, redis.url.removesuffix("0") + "1")
    CeleryDispatcher(redis.url).wake()
    assert redis.client.llen(QUEUE) == 1


@pytest.mark.parametrize("setting", ["maxmemory", "min-replicas-to-write"])
def test_a_broker_that_refuses_writes_is_down(redis, setting):
    dispatcher = CeleryDispatcher(redis.url)
    assert dispatcher.pending() == 0
    redis.client.config_set(setting, 1)
    try:
        assert dispatcher.pending() is None
    finally:
        redis.client.config_set(setting, 0)
    assert dispatcher.pending() == 0


def test_wake_ups_that_no_worker_takes_do_not_pile_up(redis):
    dispatcher = CeleryDispatcher(redis.url)
    for _ in range(MOST_WAKE_UPS + 10):
        dispatcher.wake()
    assert dispatcher.pending() == MOST_WAKE_UPS
