# The stack without the simulator, on the ./csarf.toml that `csarf init` wrote:
#   docker compose -f docker-compose.yml -f deploy/compose/own-data.yml up --build

# Another name means other volumes, so nothing simulated is in the topics, model or charts.
name: csarf-own-data

services:
  topics:
    command: ["true"] # the service makes those that your config names

  csarf:
    volumes:
      - type: bind
        source: ./csarf.toml
        target: /etc/csarf/csarf.toml
        read_only: true
        bind:
          create_host_path: false

  simulator:
    profiles: [disabled]
