from support import check_with_a_lost_worker, dask_cluster


def test_256_hosts_with_a_lost_worker(tmp_path):
    with dask_cluster(3) as client:
        check_with_a_lost_worker(client, tmp_path, 256)
