# A pacs-bridge site. docs/configuration.md lists every key. Paths are relative to this file.
# The environment overrides any key, as in PACS_BRIDGE_DICOM__PORT=104.

data_dir: data

dicom:
  ae_title: PACSBRIDGE
  port: 11112
  # To take studies from another machine, listen more widely and say who may send:
  # host: 0.0.0.0
  # allowed:
  #   - {address: 192.0.2.10, ae_title: PACS}

hl7:
  port: 2575
  # host: 0.0.0.0
  # allowed: [192.0.2.20]

# Until `users` are named here, sign in as admin, with the password that `serve` puts in data/console-password.
web:
  port: 8080

peers:
  # pacs: {host: 192.0.2.10, port: 104, ae_title: PACS}

# A route with no destination runs in shadow: its results show only in the console.
routes:
  - name: stroke-cta
    modality: CT
    priority: stat
    models: []        # such as [models/lvo]
    destinations: []  # such as [pacs]

  - name: brain-mri
    modality: MR
    models: []        # such as [models/idh-report]
    destinations: []

# How long what arrives is kept. These are the defaults; docs/harvest.md says what is never deleted.
# retention: {images_days: 30, unrouted_days: 3, messages_days: 90, cases_days: 365}

# Pairs of volumes and reports from the PACS, as a pseudonymised dataset. Off until this is set.
# harvest:
#   source: pacs
#   dataset: datasets/cta
#   modality: CT
#   since: 2020-01-01
#   schedule: "0 20 * * *"
#   hours: 20:00-06:00
