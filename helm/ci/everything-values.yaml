image: {tag: "1.2.3", pullSecrets: [registry]}
existingConfigMap: cds-clients
existingFilesSecret: client-certificates
serviceAccountName: storage
settings: {CARDIORULES_RETENTION_DAYS: "90"}
tmpVolume:
  ephemeral:
    volumeClaimTemplate:
      spec: {accessModes: [ReadWriteOnce], storageClassName: encrypted, resources: {requests: {storage: 20Gi}}}
networkPolicy:
  database: {to: [{podSelector: {matchLabels: {app: postgres}}}]}
  extraEgress: [{ports: [{port: 4317}]}]
api: {maxReplicas: 6, settings: {CARDIORULES_HEAVY_SECONDS: "600"}}
ehr: {enabled: true, maxReplicas: 4}
worker: {maxReplicas: 20, keda: {enabled: true, minReplicas: 0}}
ingress: {enabled: true, className: nginx, host: rules.example.org, tlsSecret: tls, annotations: {example.org/body-size: 2g}}
nodeSelector: {pool: clinical}
tolerations: [{key: clinical, operator: Exists}]
