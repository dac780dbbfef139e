services:
  thrice:
    build: .
    image: thrice
    restart: unless-stopped
    # The token, and any THRICE_SECTION__KEY settings. See .env.example.
    env_file: .env
    # These suit the container, whatever .env says for running outside one.
    environment:
      THRICE_DATA_DIR: /data
      THRICE_STATUS__LISTEN: 0.0.0.0:8080
    volumes:
      - data:/data
    ports:
      - "127.0.0.1:8080:8080"
    # shutdown.drain_limit, plus time to save the history. Change the two together.
    stop_grace_period: 15m10s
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
