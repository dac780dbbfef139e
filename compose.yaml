services:
  thrice:
    # Runs the image that THRICE_IMAGE names, or without that variable builds this checkout.
    extends:
      file: config/compose-images.yaml
      service: thrice${THRICE_IMAGE:+-released}
    init: true
    restart: unless-stopped
    # The token, the other secrets, and any THRICE_SECTION__KEY settings. See .env.example.
    env_file: .env
    # The first two suit the container, whatever .env says for running outside one.
    environment:
      THRICE_DATA_DIR: /data
      THRICE_STATUS__LISTEN: 0.0.0.0:8080
      THRICE_CONFIG: ${THRICE_CONFIG:-/config/thrice.toml}
    volumes:
      - data:/data
      # The folder, because a mounted file goes stale when an editor saves by replacing it.
      - ./config:/config:ro
    ports:
      - "127.0.0.1:8080:8080"
    # 0 is no limit. thrice chooses its threads and hash to fit.
    cpus: ${THRICE_CPUS:-0}
    mem_limit: ${THRICE_MEMORY:-0}
    # shutdown.drain_limit, plus time to save the history. Change the two together.
    stop_grace_period: 6h6m
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: json-file
      options:
        max-size: 10m
        max-file: "5"

volumes:
  data:
