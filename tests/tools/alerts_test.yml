# For `promtool test rules`. Each alert is quiet at the first time, and fires at the second.
rule_files: [../../config/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="thrice"}'
        values: '1 0x10'
    alert_rule_test:
      - {alertname: ThriceDown, eval_time: 4m, exp_alerts: []}
      - alertname: ThriceDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: thrice}
            exp_annotations: {summary: thrice does not answer.}
  - interval: 1m
    input_series:
      - series: 'thrice_connected'
        values: '1 0x10'
    alert_rule_test:
      - {alertname: ThriceDisconnected, eval_time: 4m, exp_alerts: []}
      - alertname: ThriceDisconnected
        eval_time: 7m
        exp_alerts:
          - exp_labels: {}
            exp_annotations: {summary: thrice is not connected to Lichess.}
  - interval: 1m
    input_series:
      - series: 'thrice_games_total{result="loss", ending="timeout"}'
        values: '0x5 1x5'
    alert_rule_test:
      - {alertname: ThriceForfeit, eval_time: 4m, exp_alerts: []}
      - alertname: ThriceForfeit
        eval_time: 7m
        exp_alerts:
          - exp_labels: {result: loss, ending: timeout}
            exp_annotations: {summary: thrice forfeited a game. The log has its address.}
  - interval: 1m
    input_series:
      - series: 'thrice_storage_failing'
        values: '0 1x10'
    alert_rule_test:
      - {alertname: ThriceStorageFailing, eval_time: 4m, exp_alerts: []}
      - alertname: ThriceStorageFailing
        eval_time: 7m
        exp_alerts:
          - exp_labels: {}
            exp_annotations: {summary: thrice cannot save its games.}
  - interval: 1m
    input_series:
      - series: 'thrice_paused'
        values: '0 1x400'
    alert_rule_test:
      - {alertname: ThriceLeftPaused, eval_time: 5h, exp_alerts: []}
      - alertname: ThriceLeftPaused
        eval_time: 6h5m
        exp_alerts:
          - exp_labels: {}
            exp_annotations: {summary: thrice is still paused.}
  # A loss on the board and a win on time are no forfeits.
  - interval: 1m
    input_series:
      - {series: 'thrice_games_total{result="loss", ending="variantEnd"}', values: '0+1x10'}
      - {series: 'thrice_games_total{result="win", ending="outoftime"}', values: '0+1x10'}
    alert_rule_test:
      - {alertname: ThriceForfeit, eval_time: 10m, exp_alerts: []}
