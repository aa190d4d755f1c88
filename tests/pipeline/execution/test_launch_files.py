"""The launch files in configs/, as far as they can be checked without their platforms."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from tests.support import ROOT

CONFIGS = ROOT / "configs"


@pytest.mark.parametrize(("linter", "name"), [("hadolint", "Dockerfile"), ("shellcheck", "slurm.sbatch")])
def test_the_linter_finds_nothing(linter, name):
    if not shutil.which(linter):
        pytest.skip(f"put {linter} on PATH")
    done = subprocess.run([linter, CONFIGS / name], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_image_has_the_python_of_the_shipped_configs_and_the_job_the_images_ray():
    pythons = {tomllib.loads(path.read_text()).get("python") for path in CONFIGS.glob("*.toml")} - {None}
    assert pythons == set(re.findall(r"(?m)^FROM python:([\d.]+)", (CONFIGS / "Dockerfile").read_text()))
    version = yaml.safe_load((CONFIGS / "rayjob.yaml").read_text())["spec"]["rayClusterSpec"]["rayVersion"]
    assert f"ray=={version}" in (ROOT / "constraints.txt").read_text().split()


def closed(schema):
    """The schema with no room for a mistyped key, which Kubernetes would drop."""
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    return extra | {key: closed(value) for key, value in schema.items()}


def test_the_rayjob_fits_kuberays_schema():
    if not (definition := os.environ.get("PARSIMONY_TEST_RAYJOB_CRD")):
        pytest.skip("set PARSIMONY_TEST_RAYJOB_CRD to KubeRay's ray.io_rayjobs.yaml")
    import jsonschema

    versions = yaml.load(Path(definition).read_bytes(), yaml.CSafeLoader)["spec"]["versions"]
    [schema] = [closed(version["schema"]["openAPIV3Schema"]) for version in versions if version["name"] == "v1"]
    job, validator = yaml.safe_load((CONFIGS / "rayjob.yaml").read_text()), jsonschema.Draft4Validator(schema)
    validator.validate(job)
    job["spec"]["rayClusterSpec"]["workerGroupSpecs"][0]["maxReplica"] = 1
    assert not validator.is_valid(job)


def test_ray_up_accepts_its_file_and_installs_nothing_over_the_image():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(yaml.safe_load((CONFIGS / "ray-cluster.yaml").read_text()))
    validate_config(config)
    assert config["head_setup_commands"] == config["worker_setup_commands"] == []
