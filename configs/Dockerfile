# One image for the driver and every node: a run refuses to mix versions. From the project's root:
#
#   docker build -f configs/Dockerfile -t REGISTRY/parsimony:1 .
#   docker run REGISTRY/parsimony:1 parsimony run swebench-verified --out s3://BUCKET/runs/verified --dry-run
FROM python:3.14-slim-bookworm

# `ray up` needs ssh, rsync and ps, and KubeRay's probes wget. Debian drops old versions, so pins would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git nodejs npm openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

# boto3 is for Ray's autoscaler on AWS. The constraints pin it to the botocore that s3fs needs.
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY configs /src/configs
COPY parsimony /src/parsimony
COPY pipeline /src/pipeline
# hadolint ignore=DL3013
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[cluster,languages]" boto3 \
    && parsimony setup typescript --cache /opt/parsimony \
    && ln -s /opt/parsimony/parsers/typescript-*/ /opt/typescript \
    && chmod -R a+rX /opt/parsimony \
    && useradd --create-home --uid 1000 parsimony

# The parser lies outside the cache, so that a volume may be mounted there.
ENV PARSIMONY_TYPESCRIPT=/opt/typescript RAY_USAGE_STATS_ENABLED=0
USER 1000
WORKDIR /home/parsimony
CMD ["parsimony", "--help"]
