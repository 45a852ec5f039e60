apiVersion: batch/v1
kind: Job
metadata:
  {{- include "cardiorules.metadata" (list . "migrate") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    {{- include "cardiorules.pod" (dict "root" . "component" "migrate" "args" (list "migrate") "own" .Values.sweeper "restartPolicy" "Never") | nindent 4 }}
