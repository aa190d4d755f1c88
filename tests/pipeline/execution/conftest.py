import os

import pytest

from tests.support.benchmarks import MadeUpBenchmark
from tests.support.object_store import object_store


@pytest.fixture
def made_up(tmp_path):
    return MadeUpBenchmark(tmp_path)


@pytest.fixture(scope="session", params=["moto", "minio"])
def s3_port(request, tmp_path_factory):
    minio = os.environ.get("PARSIMONY_TEST_MINIO")
    if request.param == "minio" and not minio:
        pytest.skip("set PARSIMONY_TEST_MINIO to the minio program")
    with object_store(tmp_path_factory.mktemp("s3"), minio if request.param == "minio" else None) as port:
        yield port
