import pytest
from s3fs import S3FileSystem

from tests.support.object_store import aws_environment, object_store, s3_client


@pytest.fixture(scope="session")
def own_store_port(tmp_path_factory):
    with object_store(tmp_path_factory.mktemp("s3")) as port:
        yield port


@pytest.fixture
def own_store(own_store_port, monkeypatch):
    """A client of the user's own S3 server, at which the environment points."""
    for name, value in aws_environment(own_store_port).items():
        monkeypatch.setenv(name, value)
    S3FileSystem.clear_instance_cache()  # a client reads the environment once
    yield s3_client(own_store_port)
    S3FileSystem.clear_instance_cache()
