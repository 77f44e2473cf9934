import concurrent.futures
import gzip
import json
import shutil
import socket

import fsspec
import pytest
from support import (
    ROOT,
    Files,
    check_with_a_lost_worker,
    command,
    command_json,
    dask_cluster,
    everything,
    page_data,
    saved,
    web_server,
    write_host,
    write_hosts,
)

import flopsight
from flopsight._cluster import tasks

pytestmark = pytest.mark.filterwarnings("ignore::flopsight.FlopsightWarning")


@pytest.fixture(scope="module")
def client():
    with dask_cluster(2) as client:
        yield client


@pytest.fixture
def threads():
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        yield pool


@pytest.fixture(params=["client", "threads"])
def executor(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(tasks, "_RETRY_DELAYS", (0, 0))


def test_a_lost_workers_files_are_redone(client, tmp_path):
    check_with_a_lost_worker(client, tmp_path, 40)


def test_finds_the_files_that_the_executable_does(executor, tmp_path):
    runs = tmp_path / "logs/plugins/profile"
    write_hosts(runs / "2030_01_02_00_00_00", 2)
    write_hosts(runs / "2030_01_01_00_00_00", 1)
    write_hosts(runs / ".hidden/2031_01_01_00_00_00", 1)
    newest = runs / "2030_01_02_00_00_00"
    write_host(newest / "unusual-name.pb", "third")
    (newest / "host0000.trace.json.gz").write_bytes(b"its twin, which must not be opened")
    (newest / "config.json").write_text('{"layers": 2}')
    (tmp_path / "logs/hparams.json").write_text("{}")
    (runs / "loop").symlink_to(tmp_path / "logs")
    local = flopsight.analyze(tmp_path / "logs")
    assert local.hosts == 3
    assert saved(flopsight.analyze(tmp_path / "logs", executor=executor), tmp_path) == saved(local, tmp_path)


def test_options_reach_the_workers(executor, pod, tmp_path):
    options = {"steps": 1, "rules": flopsight.Rule(name="gelu", flops="3 * elements(in0)"), "peak_flops": "100T"}
    options |= {"model_flops_per_step": "10T", "device": "H100"}
    local = flopsight.analyze(pod[0], **options)
    assert local.steps == 1 and any(op["cost_source"] == "user_rule" for op in local.ops)
    assert everything(flopsight.analyze(pod[0], executor=executor, **options)) == everything(local)


def test_an_unreadable_file_fails_the_run_or_marks_it_partial(executor, pod, tmp_path):
    folder, totals = pod
    (folder / "bad.xplane.pb").write_text("not a capture")
    with pytest.raises(flopsight.InputError, match=r"bad\.xplane\.pb: this is not a capture"):
        flopsight.analyze(folder, executor=executor)
    with pytest.warns(flopsight.FlopsightWarning, match=r"partial: 1 of 6 files.*bad\.xplane\.pb"):
        result = flopsight.analyze(folder, executor=executor, skip_unreadable=True)
    assert result.partial and list(result.skipped) == [str(folder / "bad.xplane.pb")]
    assert result.model_flops == totals["model_flops"]
    result.save(tmp_path / "partial.opstats")
    assert "This result is partial" in command("ops", tmp_path / "partial.opstats").stderr
    assert "This result is partial" in page_data(result.html())
    with pytest.raises(flopsight.InputError, match="none of the files"):
        flopsight.analyze(folder / "bad.xplane.pb", executor=executor, skip_unreadable=True)


def test_mistakes_are_found_before_any_file_is_read(pod):
    for options in (
        {"peak_flops": "fast"},
        {"device": "abacus"},
        {"convention": "mine"},
        {"rules": flopsight.Rule(name="(", flops=1)},
    ):
        with pytest.raises(flopsight.Error):
            flopsight.analyze(pod[0], skip_unreadable=True, progress=lambda *_: pytest.fail("reading"), **options)


def test_leaves_nothing_on_the_cluster(client, pod):
    flopsight.analyze(pod[0], executor=client.scheduler.address)
    flopsight.analyze(pod[0], executor=client)
    client.submit(int).result()  # Releases reach the scheduler before a later task does.
    assert [key for key in client.who_has() if not key.startswith("int")] == []


def test_reads_any_fsspec_store(pod):
    store = fsspec.filesystem("memory")
    for file in pod[0].iterdir():
        store.pipe(f"/bucket/logs/run/{file.name}.gz", gzip.compress(file.read_bytes()))
    for url in ("memory://bucket/logs", "memory://bucket/*/run/*.gz", f"file://{pod[0]}"):
        assert flopsight.analyze(url).model_flops == pod[1]["model_flops"]
    assert (
        flopsight.analyze("memory://bucket/logs").by_host[0]["path"] == "memory://bucket/logs/run/host0000.xplane.pb.gz"
    )
    for url in ("memory://bucket/other*", "memory://bucket/other", "unheard-of://bucket/a.xplane.pb"):
        with pytest.raises(flopsight.InputError, match="://bucket/"):
            flopsight.analyze(url)


def test_a_streamed_trace_keeps_its_name_and_hides_its_signature(tmp_path):
    shutil.copy(ROOT / "testdata/torch_checkpoint.pt.trace.json.gz", tmp_path)
    with web_server(tmp_path) as url:
        result = flopsight.analyze(f"{url}/torch_checkpoint.pt.trace.json.gz?signature=secret")
        with pytest.raises(flopsight.InputError, match=r"absent\.xplane\.pb: cannot read: no such file$"):
            flopsight.analyze(f"{url}/absent.xplane.pb?signature=secret")
    assert everything(result, url) == everything(flopsight.analyze(tmp_path), tmp_path)


@pytest.mark.parametrize("failures", [2, 3])
def test_a_broken_transfer_is_retried_and_never_counted(pod, failures):
    left = [failures]

    class Breaking(Files):
        def copyfile(self, source, target):
            left[0] -= 1
            target.write(source.read(2000 if left[0] >= 0 else -1))

    with web_server(pod[0], Breaking) as url:
        if failures == 3:
            left[0] = 99
            with pytest.raises(flopsight.InputError, match=r"host0001\.xplane\.pb: cannot read"):
                flopsight.analyze(f"{url}/host0001.xplane.pb")
        else:
            result = flopsight.analyze(f"{url}/host0001.xplane.pb")
            assert everything(result, url) == everything(flopsight.analyze(pod[0] / "host0001.xplane.pb"), pod[0])


def test_a_server_that_is_down_is_not_a_missing_file():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(flopsight.InputError, match="cannot read: Connect"):
            flopsight.analyze(f"http://127.0.0.1:{unused.getsockname()[1]}/a.xplane.pb")


def test_the_command(client, pod, tmp_path):
    done = command("cluster", pod[0], "--workers", 1, "-o", tmp_path / "pod.opstats", "--format", "json")
    assert json.loads(done.stdout) == command_json("summary", pod[0]) == command_json(tmp_path / "pod.opstats")
    assert done.stderr.splitlines()[:6] == [f"Read {done} of 5 files" for done in range(6)]
    (pod[0] / "bad.xplane.pb").touch()
    words = ("cluster", pod[0], "--scheduler", client.scheduler.address, "--quiet")
    failed, partial = command(*words), command(*words, "--skip-unreadable")
    assert failed.returncode == 3 and failed.stderr.startswith(f"error: {pod[0]}/bad.xplane.pb: the file is empty")
    assert partial.returncode == 0 and "warning: This result is partial" in partial.stderr
    assert command("cluster", pod[0]).returncode == 2
