import pytest


@pytest.fixture(scope="session", autouse=True)
def _isolated_from_the_machine(tmp_path_factory):
    """No test touches the user's cache, or lets botocore look for credentials on the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PARSIMONY_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        yield
