import pytest
import s3fs
from moto.server import ThreadedMotoServer
from support import check_with_a_lost_worker, dask_cluster, everything

import flopsight


def test_256_hosts_with_a_lost_worker(tmp_path):
    with dask_cluster(3) as client:
        check_with_a_lost_worker(client, tmp_path, 256)


def test_a_bucket(pod, monkeypatch):
    """With s3fs, against an S3 server on loopback."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        options = {"key": "test", "secret": "test", "endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}"}
        bucket = s3fs.S3FileSystem(**options)
        bucket.mkdir("bucket")
        for file in pod[0].iterdir():
            bucket.pipe(f"bucket/logs/pod/{file.name}", file.read_bytes())
        local = everything(flopsight.analyze(pod[0]), pod[0].parent)
        with dask_cluster(2) as client:
            for url in ("s3://bucket/logs/pod", "s3://bucket/logs/pod/", "s3://bucket/logs/*/*.xplane.pb"):
                result = flopsight.analyze(url, executor=client, storage_options=options)
                assert everything(result, "s3://bucket/logs") == local
        whole = flopsight.analyze("s3://bucket", storage_options=options)
        assert whole.notes == [{"code": "run_chosen", "message": "Read s3://bucket/logs/pod, the only run."}]
        with pytest.raises(flopsight.InputError, match=r"s3://bucket/absent\.xplane\.pb: cannot read: no such file"):
            flopsight.analyze("s3://bucket/absent.xplane.pb", storage_options=options)
    finally:
        server.stop()
