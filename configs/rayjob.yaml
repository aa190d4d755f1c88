# One run on Kubernetes, with the KubeRay operator. The cluster starts without workers, grows, and is deleted at the end.
# Build and push configs/Dockerfile, fill in REGISTRY and BUCKET, and give the keys the rights of configs/s3-policy.json.
#
#   kubectl create secret generic parsimony --from-env-file=keys.env   # AWS_ACCESS_KEY_ID and so on, and GITHUB_TOKEN
#   kubectl apply -f configs/rayjob.yaml
#   kubectl logs -f job/parsimony
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: parsimony
spec:
  entrypoint: parsimony run swebench-verified --out s3://BUCKET/runs/verified
  backoffLimit: 2  # a repeat keeps the finished rows
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    autoscalerOptions:
      idleTimeoutSeconds: 60
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # keeps the head for the driver; it must not be on a spot node
      template:
        spec:
          containers:
            - name: ray
              image: REGISTRY/parsimony:1
              envFrom:
                - secretRef: {name: parsimony}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            restartPolicy: Never  # the autoscaler replaces a pod
            containers:
              - name: ray
                image: REGISTRY/parsimony:1
                envFrom:
                  - secretRef: {name: parsimony}
                resources:
                  requests: {cpu: "4", memory: 8Gi}
                  limits: {cpu: "4", memory: 8Gi}
