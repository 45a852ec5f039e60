existingClaim: objects
api: {replicas: 1}
worker: {maxReplicas: 5}
networkPolicy: {enabled: false}
