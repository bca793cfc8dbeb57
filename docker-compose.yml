# clients -> haproxy -> gates -> m2. docs/deploy.md explains the variables.
#
# The three start and stop in no order: gates and HAProxy keep dialling, and on `down` HAProxy must
# still be there to carry the goodbyes.
name: m2sim

x-confined: &confined
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # it rotates

x-m2sim: &m2sim
  <<: *confined
  build: .
  env_file:
    - {path: .env, required: false}

x-timing: &timing
  interval: 5s
  timeout: 3s
  retries: 3
  start_period: 60s

services:
  m2:
    <<: *m2sim
    restart: unless-stopped
    # Published ports arrive from off loopback, so the console needs a token. Make one, and keep it.
    command:
      - sh
      - -ec
      - |
        umask 077
        test -s console-token || python -c 'import secrets; print(secrets.token_hex())' >console-token
        export M2SIM_CONSOLE_TOKEN="$${M2SIM_CONSOLE_TOKEN:-$$(cat console-token)}"
        exec m2sim m2
    environment:
      M2SIM_STORAGE_FOLDER: /data # for `exec m2 m2sim account ...` too
      M2SIM_M2_HOST: 0.0.0.0
      M2SIM_M2_GATE_NETWORKS: &subnet ${MIR_SUBNET:-10.72.72.0/24}
      M2SIM_LOGIN_HOST: 0.0.0.0
      M2SIM_LOGIN_PUBLIC_HOST: ${MIR_PUBLIC_HOST:-127.0.0.1}
      M2SIM_CONSOLE_HOST: 0.0.0.0
      M2SIM_CONSOLE_GATE: haproxy:7200
    ports:
      - ${MIR_BIND:-127.0.0.1}:7000:7000
      - ${MIR_BIND:-127.0.0.1}:7100:7100
      - 127.0.0.1:7280:7280
    volumes:
      - data:/data
    healthcheck:
      <<: *timing
      test:
        - CMD
        - bash
        - -ec
        - |
          exec 3<>/dev/tcp/127.0.0.1/7280
          printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3
          grep -q '^HTTP/1.. 200' <&3

  gate:
    <<: *m2sim
    restart: unless-stopped
    command: [m2gate, --m2, "m2:5000"]
    environment:
      M2SIM_GATE_HOST: 0.0.0.0
      M2SIM_GATE_PROXY_NETWORKS: ${MIR_SUBNET:-10.72.72.0/24},127.0.0.1/32
    deploy:
      replicas: 2
    healthcheck:
      <<: *timing
      test:
        - CMD
        - bash
        - -ec
        - |
          exec 3<>/dev/tcp/127.0.0.1/7200
          printf 'PROXY UNKNOWN\r\n' >&3
          grep -q '^ready' <&3

  haproxy:
    <<: *confined
    restart: unless-stopped
    image: haproxy:2.6
    command: [haproxy, -W, -db, -f, /config/haproxy.cfg, -f, /config/haproxy-health.cfg]
    environment:
      HAPROXY_BIND: 0.0.0.0:7200
    stop_signal: SIGUSR1 # lets connections finish
    ports:
      - ${MIR_BIND:-127.0.0.1}:7200:7200
    volumes:
      - ./config:/config:ro
    healthcheck:
      <<: *timing
      test:
        - CMD
        - bash
        - -ec
        - |
          exec 3<>/dev/tcp/127.0.0.1/7299
          printf 'GET /healthz HTTP/1.0\r\n\r\n' >&3
          grep -q '^HTTP/1.. 200' <&3

  bots:
    <<: *m2sim
    profiles: [bots]
    command: [m2sim, bot, "haproxy:7200", --honest=20, "--seconds=${MIR_BOT_SECONDS:-60}"]
    depends_on:
      m2: {condition: service_healthy}
      gate: {condition: service_healthy}
      haproxy: {condition: service_healthy}

networks:
  default:
    # Fixed, so that M2 and the gates can trust this network and no other.
    ipam:
      config:
        - subnet: *subnet

volumes:
  data:
