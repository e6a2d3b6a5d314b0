%YAML 1.2
---
application:
  title: pacs-bridge
  version: 0.1.0
  input-formats: [file]
  output-formats: [file]
resources:
  cpu: 2
  gpu: 0
  memory: 4Gi
