# Prometheus alert rules for thrice. List this file under rule_files, and scrape /metrics in a job
# called thrice.
groups:
  - name: thrice
    rules:
      - alert: ThriceDown
        expr: up{job="thrice"} == 0
        for: 5m
        annotations:
          summary: thrice does not answer.
      - alert: ThriceDisconnected
        expr: thrice_connected == 0
        for: 5m
        annotations:
          summary: thrice is not connected to Lichess.
      - alert: ThriceForfeit
        expr: >-
          increase(thrice_games_total{result="loss", ending=~"outoftime|timeout|noStart"}[1h]) > 0
        annotations:
          summary: thrice forfeited a game. The log has its address.
      - alert: ThriceStorageFailing
        expr: thrice_storage_failing == 1
        for: 5m
        annotations:
          summary: thrice cannot save its games.
      - alert: ThriceLeftPaused
        expr: thrice_paused == 1
        for: 6h
        annotations:
          summary: thrice is still paused.
