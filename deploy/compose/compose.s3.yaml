# Adds an S3 server, and moves the input and the warehouse to it. Workers then mount nothing:
#
#   docker compose -f compose.yaml -f compose.s3.yaml up -d --scale worker=3

x-keys: &keys
  AWS_ACCESS_KEY_ID: carbonload
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-change-me}
  AWS_EC2_METADATA_DISABLED: "true"

x-client: &client
  <<: *keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_REGION: us-east-1

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    # Its other services ask for no password, so only S3 listens beyond the container.
    entrypoint:
      - weed
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=256
      - -volume.max=0
      - -s3
      - -s3.port.iceberg=0
    command: [-s3.ip.bind=0.0.0.0]
    environment: *keys
    volumes:
      - s3:/data
      - ../../examples:/jobs/examples:ro
      - ${INPUT_DIR:-../../examples}:/jobs/input:ro
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      test: [CMD, wget, -q, -O, "-", "http://127.0.0.1:8333/healthz"]
      interval: 5s
      timeout: 5s
      retries: 12
    restart: unless-stopped

  worker:
    command: [--allow, "s3://carbonload/"]
    environment: *client
    volumes: !reset []
    depends_on:
      s3: {condition: service_healthy}

  coordinator:
    command:
      - run
      - -e
      - >-
        CREATE TABLE IF NOT EXISTS productdb.productSalesTable TBLPROPERTIES ('SORT_COLUMNS'='productBatch, productName')
        AS SELECT * FROM csv.`s3://carbonload/examples/sales.csv`
    environment:
      <<: *client
      CARBONLOAD_WAREHOUSE: s3://carbonload/warehouse
    # Only scripts are read from here.
    volumes: !override
      - ${INPUT_DIR:-../../examples}:/jobs/input:ro
    depends_on:
      s3: {condition: service_healthy}

volumes:
  s3:
