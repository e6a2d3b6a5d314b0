# The site of docker/compose.yaml. Only that file's own network may connect.
dicom: {host: 0.0.0.0, allowed: [172.30.77.0/24]}
hl7: {host: 0.0.0.0, allowed: [172.30.77.0/24]}
web:
  host: 0.0.0.0
  allowed: [172.30.77.0/24]
  unencrypted: true # The port is published on this machine only.
  users: {admin: {env: CONSOLE_PASSWORD_HASH}}

peers:
  orthanc: {host: orthanc, port: 4242, ae_title: ORTHANC, test: true}

routes:
  - {name: stroke-cta, modality: CT, priority: stat, models: [], destinations: [orthanc]}
  # Until it has a model, this route returns the report's concepts.
  - {name: brain-mri, modality: MR, concepts: true, models: [], destinations: [orthanc]}
