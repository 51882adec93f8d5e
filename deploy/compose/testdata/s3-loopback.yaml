# Puts the S3 clients on the server's own network, so that a test's endpoint is on loopback.
x-client: &client
  network_mode: service:s3
  environment:
    AWS_ENDPOINT_URL: http://127.0.0.1:8333
    # They cannot all have one port.
    CARBONLOAD_METRICS_ADDR: ""
    CARBONLOAD_VERBOSE: "true"

services:
  s3:
    command: [-s3.ip.bind=127.0.0.1]
  worker:
    <<: *client
    healthcheck: !reset null
  coordinator: *client
