# An example for `ray up`, on AWS. It has not been tried there: see docs/cluster.md.
#
#   python -m build --wheel
#   ray up configs/ray-cluster.yaml
#   ray exec configs/ray-cluster.yaml 'parsimony run swebench-verified --address auto --out s3://BUCKET/runs/verified'
#   ray down configs/ray-cluster.yaml
cluster_name: parsimony
max_workers: 4

provider:
  type: aws
  region: us-east-1

docker:
  image: rayproject/ray:2.61.0-py313-cpu
  container_name: parsimony
  run_options:
    # Lets the nodes use their instance role, which must allow reading and writing the output bucket.
    - --env AWS_EC2_METADATA_DISABLED=false

available_node_types:
  head:
    resources: {CPU: 0}  # keeps the head for the driver
    node_config:
      InstanceType: m7i.xlarge
      IamInstanceProfile: {Name: YOUR-HEAD-PROFILE}
  worker:
    # A run uses the nodes that are there and does not ask for more, so the two numbers are equal.
    min_workers: 4
    max_workers: 4
    node_config:
      InstanceType: m7i.2xlarge
      IamInstanceProfile: {Name: YOUR-WORKER-PROFILE}
head_node_type: head

# Every node gets the same wheel: a run refuses to mix versions.
file_mounts:
  /tmp/parsimony: ./dist

setup_commands:
  - pip install "$(ls /tmp/parsimony/*.whl)[cluster,languages]"
