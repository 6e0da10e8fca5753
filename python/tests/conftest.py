import pytest


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    # The other tests run without pyspark.
    from spark_cluster import cluster

    yield from cluster(tmp_path_factory)
