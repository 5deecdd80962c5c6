"""A real Redis behind TLS, on both paths to it: Celery's for runs, and the line for calls."""

import shutil
import subprocess

import kombu.pools
import pytest
import redis

import proctor
from devtools.stack import Process, free_port
from proctor.calls.messages import Share
from proctor.errors import InputError, Unavailable
from proctor_worker.broker import RedisPublisher, make_app
from proctor_worker.call_queues import RedisCallQueues
from tests.support import ADD, RIGHT, samples

pytestmark = pytest.mark.thorough

PATHS = {
    "runs": lambda url: RedisPublisher(make_app(url)).publish(1, "unused"),
    "calls": lambda url: RedisCallQueues(url).send("unused", "name", "piece", Share(1, 1)),
}
each_path = pytest.mark.parametrize("send", PATHS.values(), ids=PATHS)


@pytest.fixture(autouse=True)
def _new_connections():
    """kombu shares them between all URLs of one address, whatever their TLS options."""
    kombu.pools.reset()


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Two that are each their own authority, for the address 127.0.0.1 and no name."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    folder = tmp_path_factory.mktemp("tls")
    for name in ("ours", "other"):
        command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 "
        command += f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def port(redis_installed, certificates):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", 0, "--tls-port", port, "--save", ""]
    command += ["--tls-cert-file", "ours.crt", "--tls-key-file", "ours.key"]
    command += ["--tls-auth-clients", "no"]
    server = Process(command, certificates / "log", "Ready to accept", cwd=certificates)
    yield port
    server.stop()


@each_path
@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("rediss://127.0.0.1:{port}/0", "self.signed"),
        ("rediss://127.0.0.1:{port}/0?ssl_cert_reqs=CERT_REQUIRED", "self.signed"),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={folder}/other.crt", "self.signed"),
        ("rediss://localhost:{port}/0?ssl_ca_certs={folder}/ours.crt", "Hostname mismatch"),
    ],
    ids=["unknown authority", "as Celery spells it", "another authority", "another name"],
)
def test_a_wrong_certificate_is_refused(port, certificates, send, url, reason):
    with pytest.raises(Unavailable, match=f"certificate was refused.*{reason}"):
        send(url.format(port=port, folder=certificates))


@each_path
def test_the_url_can_turn_the_check_off(port, send):
    send(f"rediss://127.0.0.1:{port}/0?ssl_cert_reqs=CERT_NONE")
    with redis.Redis("127.0.0.1", port, ssl=True, ssl_cert_reqs="none") as server:
        assert server.delete("proctor.unused", "proctor.turns.unused") == 1


@each_path
@pytest.mark.parametrize(
    "url", ["rediss://127.0.0.1:1?ssl_cert_reqs=no", "redis://127.0.0.1:1?ssl_ca_certs=x"]
)
def test_tls_options_that_make_no_sense_are_named(send, url):
    with pytest.raises(InputError, match="PROCTOR_REDIS_URL"):
        send(url)


def test_the_right_certificate_grades_whatever_celerys_own_variables_say(
    port, certificates, stack, monkeypatch
):
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        monkeypatch.setenv(f"CELERY_{name}", f"redis://127.0.0.1:{free_port()}/0")
    monkeypatch.setenv("CELERY_CONFIG_MODULE", "another_programs_settings")
    url = f"rediss://127.0.0.1:{port}/1?ssl_ca_certs={certificates}/ours.crt"
    stack.settings |= {"redis_url": url, "sandbox": "native"}
    stack.serve()
    stack.worker("--workers", 1)
    with proctor.Client(stack.url) as client:
        run = client.submit(samples(RIGHT), problems=[ADD])
        assert client.wait(run.id, timeout=120).samples.passed == 1
        assert client.grade(samples(RIGHT), problems=[ADD], cache=False)[0]["passed"]
