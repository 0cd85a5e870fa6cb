"""Each limit, on a service whose subprocesses are also capped in time and memory."""

import io
import zipfile

import pytest

from tests.support.api import JSON, json_body, ok
from tests.support.memory import under_the_cap
from tests.support.server import FOLDLIGHT, Server
from tests.support.workloads import ENDLESS, PLATE, calibrate, mixtures, problem, start_endless

LIMITS = {
    "concurrency": 1,
    "parsers": 1,
    "job_memory_mb": 900,
    "parse_memory_mb": 500,
    "parse_seconds": 60,
    "max_upload_mb": 8,
    "max_json_mb": 1,
    "max_files": 1200,
    "max_unpacked_mb": 20,
    "max_predict_spectra": 10,
    "max_waiting_jobs": 3,
}


@pytest.fixture(scope="module")
def limited_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("limited"), **LIMITS) as server:
        yield server


@pytest.fixture
def limited(limited_server):
    with under_the_cap(limited_server):
        yield limited_server.api


@pytest.mark.parametrize("route", ["/v1/datasets", "/v1/models", "/v1/jobs"])
def test_a_long_body_is_refused_whether_or_not_it_says_so(limited, route):
    megabyte = b" " * 2**20
    for content in (megabyte * 9, iter([megabyte] * 9)):
        assert "MB" in problem(limited.http.post(route, content=content), 413, "too-large")


@pytest.mark.parametrize("depth", [40, 100_000])
@pytest.mark.parametrize("route", ["/v1/datasets", "/v1/models", "/v1/jobs"])
def test_deep_json_is_refused(limited, route, depth):
    content = b'{"meta":' + b"[" * depth + b"]" * depth + b"}"
    assert limited.http.post(route, content=content, headers=JSON).status_code == 422


def test_files_are_counted(limited):
    files = [(f"{number}.txt", b"400 1\n402 2\n404 %d\n" % number) for number in range(1210)]
    assert limited.upload(*files[:1200])["n_spectra"] == 1200
    for count in (1201, 1210):
        assert "1,200" in problem(limited.post_files(*files[:count]), 422, "over-limit")


def test_a_zip_is_measured_before_it_is_unpacked(limited):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros.csv", b"0" * 30 * 2**20)
    problem(limited.post_files(("all.zip", packed.getvalue())), 422, "over-limit")


def test_a_grid_is_counted_before_it_is_expanded(limited):
    wide = {"tune": list(range(1, 20_000))}
    params = {"targets": ["amount"], "model": {"kind": "svr", "c": wide, "gamma": wide}}
    spec = {"analysis": "regress", "dataset": "any", "params": params}
    assert "limit" in problem(limited.http.post("/v1/jobs", json=spec), 422, "invalid-input")


def test_a_large_batch_is_sent_to_the_predict_job(limited):
    _, model = calibrate(limited, limited.upload_spectra(mixtures())["id"])
    response = limited.http.post(f"/v1/models/{model}/predict", content=json_body(mixtures(11)))
    assert "'predict'" in problem(response, 413, "too-large")


def test_waiting_jobs_are_limited_for_each_project(limited):
    busy = limited.with_new_key("busy")
    spec = {"analysis": "regress", "dataset": start_endless(busy)["dataset"], **ENDLESS}
    answers = [busy.http.post("/v1/jobs", json=spec) for _ in range(6)]
    problem(answers[-1], 429, "too-many-jobs")
    assert int(answers[-1].headers["retry-after"]) > 0
    assert limited.run("preprocess", limited.upload(PLATE)["id"])["dataset"]
    for job in ok(busy.http.get("/v1/jobs"))["items"]:
        busy.http.post(f"/v1/jobs/{job['id']}/cancel")


def test_a_job_that_takes_too_much_memory_fails_alone(limited):
    many = limited.upload_spectra(mixtures(16_000, 8))["id"]
    job = limited.wait(limited.submit("cluster", many, params={"method": "hierarchical", "k": 2}))
    assert job["error"]["type"].endswith("out-of-memory")
    assert "900 MB" in job["error"]["detail"]
    assert limited.run("preprocess", many)["dataset"]


def test_time_and_rate_are_limited(tmp_path):
    with Server(
        tmp_path, concurrency=1, parsers=1, job_seconds=2, max_requests_per_second=20
    ) as server:
        api, other = server.api, server.api.with_new_key("other")
        job = api.submit("regress", api.upload_spectra(mixtures(1000))["id"], **ENDLESS)
        assert "limit of 2 s" in api.wait(job)["error"]["detail"]
        answers = (api.http.get("/v1/keys") for _ in range(5000))
        refused = next(response for response in answers if not response.is_success)
        problem(refused, 429, "too-many-requests")
        assert refused.headers["retry-after"] == "1"
        ok(other.http.get("/v1/jobs"))


def test_an_upload_that_does_not_fit_leaves_nothing_behind(tmp_path):
    no_file_over_6_mb = ["prlimit", f"--fsize={6 * 2**20}"]
    program = [*no_file_over_6_mb, *FOLDLIGHT]
    with Server(tmp_path, concurrency=1, parsers=1, program=program) as server:
        api = server.api
        response = api.http.post("/v1/datasets", content=json_body(mixtures(240, 1000)))
        problem(response, 507, "storage-full")
        kept = api.upload(PLATE)
        assert ok(api.http.get("/v1/datasets"))["items"] == [kept]
