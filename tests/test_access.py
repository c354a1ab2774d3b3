"""Keys, other origins, and TLS."""

import json
import socket
import ssl

import pytest
import tritonclient.grpc as triton_grpc
from tritonclient.utils import InferenceServerException

import weir
from tests import graphs
from tests.graphs import floats, save
from tests.server import Server, body_of, run_weir

X = {"x": floats([[1, 2]])}
INFER = ("POST", "/v2/models/m/infer", body_of(X))
FOR_USERS = [INFER, *(("GET", path, None) for path in ["/v2", "/v2/models/m/config", "/metrics"])]
SHARED_OUTPUT = {"shared_memory_region": "r", "shared_memory_byte_size": 4}
FOR_ADMINS = [
    (*INFER[:2], body_of(X, parameters={"probe": True})),
    (*INFER[:2], body_of(X, outputs=[{"name": "y", "parameters": SHARED_OUTPUT}])),
    ("GET", "/weir/models/m/probe", None),
    ("PUT", "/weir/models/m/probe", "{}"),
    ("GET", "/weir/models/m/captures", None),
    ("POST", "/v2/repository/index", None),
    ("POST", "/v2/repository/models/m/load", None),
    ("POST", "/v2/repository/models/absent/unload", None),
    ("GET", "/v2/systemsharedmemory/status", None),
    ("POST", "/v2/systemsharedmemory/region/r/register", "{}"),
    ("GET", "/weir/tables", None),
    ("PUT", "/weir/tables/t", json.dumps({"kind": "sparse", "dim": 1, "rule": "sum"})),
    ("POST", "/weir/tables/t/pull", json.dumps({"keys": [1]})),
]
REFUSALS = {401, 403}


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def statuses(server, requests, headers=None):
    return {server.request(*request, headers).status for request in requests}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save(tmp_path_factory.mktemp("models"), "m", graphs.SUM)


@pytest.fixture(scope="module")
def keyed(model, tmp_path_factory):
    keys = {"WEIR_API_KEY": "user-key\n", "WEIR_ADMIN_KEY": "admin-key"}
    data = tmp_path_factory.mktemp("data")
    with Server(model, "--host", "0.0.0.0", "--data-dir", data, environment=keys) as server:
        yield server


def test_health_needs_no_key(keyed):
    paths = ["/v2/health/live", "/v2/health/ready", "/health"]
    assert statuses(keyed, [("GET", path, None) for path in paths]) == {200}


@pytest.mark.parametrize("headers", [{}, bearer("user-ke"), bearer("user-keyy"), bearer("")])
def test_all_else_needs_the_right_one(keyed, headers):
    assert statuses(keyed, FOR_USERS + FOR_ADMINS, headers) == {401}


@pytest.mark.parametrize(
    "headers", [bearer("user-key"), {"authorization": "bearer user-key"}, {"X-API-Key": "user-key"}]
)
def test_the_api_key_does_not_administer(keyed, headers):
    assert statuses(keyed, FOR_USERS, headers) == {200}
    assert statuses(keyed, FOR_ADMINS, headers) == {403}


def test_the_admin_key_does_everything(keyed):
    assert not statuses(keyed, FOR_USERS + FOR_ADMINS, bearer("admin-key")) & REFUSALS
    assert "-key" not in keyed.log.replace("--admin-key", "")


def test_the_python_client_sends_its_key(keyed):
    url = f"127.0.0.1:{keyed.port}"
    assert weir.Client(url, api_key="user-key").infer("m", X)["y"].tolist() == [3]
    with pytest.raises(weir.AccessError, match="the request has no key"):
        weir.Client(url).infer("m", X)


@pytest.mark.parametrize("flags", [("--host", "0.0.0.0"), ("--api-key", "k")])
def test_administration_is_off_without_its_key(serve, model, flags):
    server = serve(model, *flags)
    assert statuses(server, FOR_USERS, bearer("k")) == {200}
    assert statuses(server, FOR_ADMINS, bearer("k")) == {403}
    assert "--admin-key" in server.request(*FOR_ADMINS[0], bearer("k")).error


def test_another_sites_page_or_a_proxys_client_cannot_administer(serve, model, tmp_path):
    server = serve(model, "--data-dir", tmp_path)
    rebound = f"pages.example:{server.port}"
    for headers in [
        {"Origin": "http://pages.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"http://{rebound}", "Host": rebound},
        {"Host": rebound},
        {"X-Forwarded-For": "203.0.113.7"},
        {"Forwarded": "for=203.0.113.7"},
        {"X-Real-IP": "203.0.113.7"},
        {"Via": "1.1 proxy"},
        {"X-Forwarded-Proto": "https"},
    ]:
        assert statuses(server, FOR_ADMINS, headers) == {403}, headers
    own = {"Origin": f"http://127.0.0.1:{server.port}"}
    assert not statuses(server, FOR_ADMINS, own) & REFUSALS


def test_a_proxys_client_cannot_administer_over_grpc(serve, model):
    server = serve(model, "--grpc-port", 0)
    proxied = {"x-forwarded-for": "203.0.113.7"}
    with triton_grpc.InferenceServerClient(f"127.0.0.1:{server.grpc_port}") as rpc:
        assert rpc.is_model_ready("m", headers=proxied)
        with pytest.raises(InferenceServerException, match=r"PERMISSION_DENIED.*--admin-key"):
            rpc.get_model_repository_index(headers=proxied)
        assert [entry.name for entry in rpc.get_model_repository_index().models] == ["m"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--api-key", ""], "--api-key is empty"),
        (["--admin-key", " "], "--admin-key is empty"),
        (["--admin-key", "clé"], "printable ASCII"),
        (["--api-key", "k", "--admin-key", "k"], "must differ"),
        (["--tls-cert", "{certificate}"], "go together"),
        (["--tls-cert", "absent.pem", "--tls-key", "{key}"], "absent.pem"),
        (["--tls-cert", "{key}", "--tls-key", "{key}"], "not a usable PEM certificate"),
        (
            ["--tls-cert", "{certificate}", "--tls-key", "{certificate}"],
            "not the certificate's key",
        ),
    ],
)
def test_unusable_keys_and_certificates_stop_the_start(identity, flags, complaint):
    flags = [flag.format(certificate=identity[0], key=identity[1]) for flag in flags]
    result = run_weir("serve", "--http-port", 0, *flags)
    assert result.returncode == 2
    assert complaint in result.stderr


@pytest.fixture(scope="module")
def secure(model, identity):
    with Server(model, "--tls-cert", identity[0], "--tls-key", identity[1]) as server:
        yield server


def test_both_ports_speak_tls(secure, identity):
    client = weir.Client(f"https://localhost:{secure.port}", ca_file=identity[0])
    large = graphs.noise(300, 1000)
    assert client.infer("m", {"x": large})["y"] == pytest.approx(large.sum(axis=1), abs=1e-3)
    address = f"localhost:{secure.grpc_port}"
    with triton_grpc.InferenceServerClient(address, ssl=True, root_certificates=identity[0]) as rpc:
        assert rpc.is_model_ready("m")


def test_neither_port_speaks_plain_text_then(secure):
    with pytest.raises(weir.UnavailableError):
        weir.Client(f"http://localhost:{secure.port}").status("m")
    with pytest.raises(InferenceServerException):
        triton_grpc.InferenceServerClient(f"localhost:{secure.grpc_port}").is_server_live()


def test_a_client_that_waits_to_continue_is_told_under_tls(secure, identity):
    context = ssl.create_default_context(cafile=identity[0])
    body = body_of(X)
    head = (
        f"POST {INFER[1]} HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    plain = socket.create_connection(("127.0.0.1", secure.port), timeout=60)
    with context.wrap_socket(plain, server_hostname="localhost") as connection:
        connection.sendall(head.encode())
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert connection.recv(1000).startswith(b"HTTP/1.1 200 OK")


def test_a_server_in_python_takes_the_same_options(model, identity):
    tls = {"tls_cert": identity[0], "tls_key": identity[1]}
    with weir.serve(model, http_port=0, grpc_port=0, api_key="k", **tls) as server:
        client = weir.Client(server.url, api_key="k", ca_file=identity[0])
        assert client.infer("m", X)["y"].tolist() == [3]
        rpc = triton_grpc.InferenceServerClient(
            server.grpc_address, ssl=True, root_certificates=identity[0]
        )
        assert rpc.is_model_ready("m", headers={"authorization": "Bearer k"})
