# A trial site: the bridge, PostgreSQL, and an Orthanc with the OHIF viewer that routes its studies to the bridge.
# Every port is published on this machine only.
#
#   export POSTGRES_PASSWORD=... ORTHANC_PASSWORD=...          # letters and digits
#   docker build -f docker/Dockerfile -t pacs-bridge .
#   export CONSOLE_PASSWORD_HASH=$(docker run --rm -i pacs-bridge password <<< 'a long password')
#   docker compose -f docker/compose.yaml up
#
# Upload a study at http://localhost:8042 (user orthanc), send its report to port 2575, and watch http://localhost:8080
# (user admin). Model folders go in docker/site/models, readable by user 10001, and in docker/site/pacs-bridge.yaml.
name: pacs-bridge

services:
  bridge:
    image: pacs-bridge
    pull_policy: never
    hostname: bridge # Workers are known by it, and get their unfinished jobs back at once.
    read_only: true
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 60s
    tmpfs: [/tmp]
    volumes: ["./site:/config:ro", "data:/data"]
    ports: ["127.0.0.1:11112:11112", "127.0.0.1:2575:2575", "127.0.0.1:8080:8080"]
    environment:
      PACS_BRIDGE_DATABASE_URL: postgresql://bridge:${POSTGRES_PASSWORD:?}@postgres/bridge
      CONSOLE_PASSWORD_HASH: ${CONSOLE_PASSWORD_HASH:?}
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: bridge
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1, --username, bridge], interval: 2s, retries: 30}

  orthanc:
    image: orthancteam/orthanc:25.4.0
    restart: unless-stopped
    volumes: ["orthanc:/var/lib/orthanc/db", "../config/orthanc-route.lua:/route.lua:ro"]
    ports: ["127.0.0.1:8042:8042", "127.0.0.1:4242:4242"]
    environment:
      DICOM_WEB_PLUGIN_ENABLED: "true"
      OHIF_PLUGIN_ENABLED: "true"
      TCP_NODELAY: "1"
      ORTHANC__OHIF__DATA_SOURCE: dicom-web
      ORTHANC__REGISTERED_USERS: '{"orthanc": "${ORTHANC_PASSWORD:?}"}'
      ORTHANC__DICOM_MODALITIES: '{"bridge": ["PACSBRIDGE", "bridge", 11112]}'
      ORTHANC__DICOM_ASSOCIATION_CLOSE_DELAY: "1"
      ORTHANC__LUA_SCRIPTS: '["/route.lua"]'

networks:
  default:
    ipam: {config: [{subnet: 172.30.77.0/24}]}

volumes: {data: {}, postgres: {}, orthanc: {}}
