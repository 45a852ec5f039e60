image:
  # Build the Dockerfile and push it to a registry of your own.
  repository: cardiorules
  # The chart's appVersion by default.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret of yours with CARDIORULES_DATABASE_URL, CARDIORULES_BROKER_URL and CARDIORULES_STORAGE_URL, the storage's
# AWS_ variables, and if you wish CARDIORULES_API_KEY. The chart makes no secret and has no default password.
existingSecret: cardiorules
# A ReadWriteMany claim in place of S3. It is mounted at /objects, which is then the storage URL.
existingClaim: ""
# A ConfigMap mounted at /etc/cardiorules, for the files that CARDIORULES_CDS_CLIENTS and CARDIORULES_FHIR_CODES name.
# It may also hold your own certificate authorities, for PGSSLROOTCERT, AWS_CA_BUNDLE or SSL_CERT_FILE in `settings`.
existingConfigMap: ""
# A Secret mounted at /etc/cardiorules-secrets, for client certificates and their keys.
existingFilesSecret: ""
# An account of yours, for storage access without keys.
serviceAccountName: ""
# Further variables for every pod, such as CARDIORULES_RETENTION_DAYS: "90". A component's own `settings` come first.
settings: {}
# The source of each pod's /tmp, such as {ephemeral: ...} on an encrypted class. Uploads and exports pass through it.
# By default an emptyDir on the node's disk, for which the pods request ephemeral-storage.
tmpVolume: {}

api:
  replicas: 2
  # Above replicas, the API scales on CPU up to this.
  maxReplicas: 0
  resources:
    # Each of the two processes that take connections may hold 4 GiB of uploads in /tmp.
    requests: {cpu: 500m, memory: 1Gi, ephemeral-storage: 9Gi}
    # The budget of heavy requests follows from this: 4096 MiB.
    limits: {memory: 6Gi}
  settings: {}

# Pods of their own for what EHRs call, so that no upload or export can slow a chart.
ehr:
  enabled: false
  replicas: 2
  maxReplicas: 0
  resources:
    requests: {cpu: 500m, memory: 768Mi, ephemeral-storage: 1Gi}
    limits: {memory: 2Gi}
  settings: {}

worker:
  replicas: 2
  maxReplicas: 0
  concurrency: 1
  threads: 2
  # Keep concurrency times this under the memory limit, so that a job fails with a reason instead of being killed.
  jobMemoryMb: 5120
  resources:
    requests: {cpu: "2", memory: 2Gi, ephemeral-storage: 2Gi}
    limits: {memory: 6Gi}
  settings: {}
  # Scale from minReplicas to maxReplicas on waiting and running jobs, in place of CPU. Needs KEDA in the cluster.
  keda:
    enabled: false
    minReplicas: 1

# The migration takes these too.
sweeper:
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    # It and the migration read a whole dataset or rule set when they erase rare values from it.
    limits: {memory: 6Gi}
  settings: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # Required, since patient data cross it.
  tlsSecret: ""
  # Raise your controller's limits on body size and on the wait for an answer here.
  annotations: {}

networkPolicy:
  enabled: true
  # Who may call the API. By default, any pod in the cluster.
  from:
    - namespaceSelector: {}
  # Where the pods may connect, beside DNS. A port is the one that the server's pod listens on, not its Service's.
  # `to` narrows a neighbour to a list of NetworkPolicy peers, and `ports: []` closes it.
  # PostgreSQL and PgBouncer. PGPORT in `settings` adds its own.
  database: {ports: [5432, 6432], to: []}
  # Redis, plain and with TLS.
  broker: {ports: [6379, 6380], to: []}
  # S3, the token service of AWS, and MinIO. AWS_ENDPOINT_URL in `settings` adds its own.
  storage: {ports: [443, 9000], to: []}
  # The `fhir_servers` and `jwks_url` of your CDS clients. Open only to the pods that answer EHRs.
  fhir: {ports: [443, 8443], to: []}
  # The agent of EKS Pod Identity. Open only with a serviceAccountName.
  podIdentity:
    ports: [80]
    to:
      - ipBlock: {cidr: 169.254.170.23/32}
      - ipBlock: {cidr: "fd00:ec2::23/128"}
  # NetworkPolicy egress rules beside those five.
  extraEgress: []
  # NetworkPolicy egress rules in place of those five.
  egress: []

nodeSelector: {}
tolerations: []
