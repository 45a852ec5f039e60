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
# SSL_CERT_FILE in `settings` may name another: the certificate authorities to trust, if a FHIR server's is your own.
existingConfigMap: ""
# An account of yours, for storage access without keys.
serviceAccountName: ""
# Further settings, such as CARDIORULES_RETENTION_DAYS: "90".
settings: {}

api:
  replicas: 2
  # Above replicas, the API scales on CPU up to this.
  maxReplicas: 0
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 6Gi}

# Pods of their own for what EHRs call, so that no upload or export can slow a chart.
ehr:
  enabled: false
  replicas: 2
  maxReplicas: 0
  resources:
    requests: {cpu: 500m, memory: 768Mi}
    limits: {memory: 2Gi}

worker:
  replicas: 2
  maxReplicas: 0
  concurrency: 1
  threads: 2
  # Keep concurrency times this under the memory limit, so that a job fails with a reason instead of being killed.
  jobMemoryMb: 5120
  resources:
    requests: {cpu: "2", memory: 2Gi}
    limits: {memory: 6Gi}
  # Scale from minReplicas to maxReplicas on waiting and running jobs, in place of CPU. Needs KEDA in the cluster.
  keda:
    enabled: false
    minReplicas: 1

sweeper:
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    # It and the migration read a whole dataset or rule set when they erase rare values from it.
    limits: {memory: 6Gi}

ingress:
  enabled: false
  className: ""
  host: ""
  # Required, since patient data cross it.
  tlsSecret: ""
  # Raise your controller's limit on body size here.
  annotations: {}

networkPolicy:
  enabled: true
  # Who may call the API. By default, any pod in the cluster.
  from:
    - namespaceSelector: {}
  # Where the pods may connect, beside DNS. Add `to` to narrow it to your PostgreSQL, Redis and storage, and to the
  # `fhir_servers` and `jwks_url` of your CDS clients. Add the port of any of those that is not on 443.
  egress:
    - ports: [{port: 5432}, {port: 6379}, {port: 443}]

nodeSelector: {}
tolerations: []
