# A site with one PACS and one RIS. docs/configuration.md lists every key. Paths are relative to this file.

data_dir: /var/lib/pacs-bridge

dicom:
  host: 0.0.0.0
  port: 11112
  ae_title: PACSBRIDGE
  allowed:
    - {address: 192.0.2.10, ae_title: PACS}

hl7:
  host: 0.0.0.0
  port: 2575
  allowed: [192.0.2.20]
  # profile: ris-profile.yaml    # only where the feed is neither IHE-style nor Epic-style

peers:
  pacs: {host: 192.0.2.10, port: 104, ae_title: PACS, retrieve: move}
  ris: {protocol: mllp, host: 192.0.2.20, port: 2576}
  # Demo models, training messages and old studies reach only peers marked as test.
  test-pacs: {protocol: dicomweb, url: "http://192.0.2.30:8042/dicom-web", test: true}

routes:
  # Stroke has a worker of its own, and needs no report.
  - name: stroke-cta
    modality: CT
    priority: stat
    models: [models/lvo]
    source: pacs            # count what was pushed against the PACS, and fetch what is missing
    destinations: [pacs]

  # Nothing need be pushed for this route: the final report fetches the one image that an SR needs.
  - name: brain-mri
    modality: MR
    description: brain|head
    models: [models/idh-report]
    source: pacs
    destinations: [pacs, ris]

# This site's post-contrast T1 carries no contrast tag.
role_rules:
  - {description: "^t1_mpr_tra_gk", role: t1c}
