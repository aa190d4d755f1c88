# A cluster on AWS, for `ray up`. It starts without workers, and a run makes it grow.
# Build and push configs/Dockerfile, and fill in the names in capitals. Both profiles need the rights of
# configs/s3-policy.json, and the head's also those to start instances and pass them the workers' role.
#
#   ray up configs/ray-cluster.yaml
#   ray exec configs/ray-cluster.yaml 'parsimony run swebench-verified --address auto --out s3://BUCKET/runs/verified'
#   ray down configs/ray-cluster.yaml
cluster_name: parsimony
max_workers: 4
idle_timeout_minutes: 2

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

docker:
  image: REGISTRY/parsimony:1
  container_name: parsimony
  run_options:
    - --env AWS_EC2_METADATA_DISABLED=false  # lets the nodes use their instance role
    # - --env GITHUB_TOKEN=TOKEN  # if GitHub throttles the nodes; keep this file private then

available_node_types:
  head:
    resources: {CPU: 0}  # keeps the head for the driver
    node_config:
      InstanceType: m7i.xlarge
      IamInstanceProfile: {Name: HEAD-PROFILE}
  worker:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8}
    node_config:
      InstanceType: m7i.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: WORKER-PROFILE}
head_node_type: head

# The image has everything. Ray's default for the head installs a boto3 that breaks s3fs.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []
