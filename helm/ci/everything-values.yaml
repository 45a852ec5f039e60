image: {tag: "1.2.3", pullSecrets: [registry]}
existingConfigMap: cds-clients
serviceAccountName: storage
settings: {CARDIORULES_RETENTION_DAYS: "90"}
api: {maxReplicas: 6}
ehr: {enabled: true, maxReplicas: 4}
worker: {maxReplicas: 20, keda: {enabled: true, minReplicas: 0}}
ingress: {enabled: true, className: nginx, host: rules.example.org, tlsSecret: tls, annotations: {example.org/body-size: 2g}}
nodeSelector: {pool: clinical}
tolerations: [{key: clinical, operator: Exists}]
