apiVersion: v2
name: cardiorules
description: Mines, tests and serves rules about cardiac patients. Needs PostgreSQL, Redis and S3 or a shared volume.
type: application
version: 0.1.0
appVersion: 0.1.0
