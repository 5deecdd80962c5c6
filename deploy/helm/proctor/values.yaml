# The service image: build deploy/Dockerfile, and push it to your registry.
image: proctor-service:latest
# For every container. If it is empty, Kubernetes pulls only a missing image or the tag `latest`.
imagePullPolicy: ""
# For every pod, such as [{name: registry}].
imagePullSecrets: []

# A Secret of yours, with the keys PROCTOR_DATABASE_URL and PROCTOR_REDIS_URL.
secretName: proctor

# More settings for every pod, such as PROCTOR_IMAGE_PREFIX or PROCTOR_KEEP_RUNS_DAYS.
env: {}

api:
  replicas: 2
  # A claim that holds the output of `proctor benchmarks pull --to`. Without it, they are downloaded.
  dataClaim: ""
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}

worker:
  replicas: 2
  slots: 4
  # docker: a privileged Docker sidecar. native: no privilege, Python only; nodes need Landlock.
  sandbox: docker
  dockerImage: docker:27-dind
  # A docker-registry Secret, with which the sidecar pulls the images of PROCTOR_IMAGE_PREFIX.
  sandboxPullSecret: ""
  # For the container in which the samples run. Its limits bound all its sandboxes together.
  resources:
    requests: {cpu: "4", memory: 6Gi}
    limits: {memory: 10Gi}
  # For the worker's own container, when the samples run in the sidecar.
  resourcesBesideDocker:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}

# Scales the workers on the store's backlog. It needs KEDA, and PROCTOR_DATABASE_URL in libpq's form.
keda:
  enabled: false
  minReplicas: 1
  maxReplicas: 20
  samplesPerWorker: 20000

nightly:
  enabled: false
  schedule: "0 5 * * *"
  # A claim that holds the samples and this file, and gets the summaries.
  claim: samples
  file: nightly.toml
  # Lets the image's user write there, by giving the claim's files to this group. NFS ignores
  # fsGroup: there, add the runAsUser or supplementalGroups that may write.
  securityContext:
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
  # A Secret with the team's PROCTOR_API_KEY.
  keySecret: proctor-nightly
  # It only sends files to the API, and compares the reports.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
