# yaml-language-server: $schema=../../bellhop.schema.json
# Alerts unless the forecast is complete by 06:55 UTC, even when no step arrives.
# Each step is a `forecast` notification, with the identifiers `date` and `step`.
# ALERT_URL takes a Slack-style message, and BELLHOP_TOKEN guards the endpoint.
# BELLHOP_LISTEN is its address, such as 127.0.0.1:8700.
http:
  listen: ${BELLHOP_LISTEN}
  token: ${BELLHOP_TOKEN}

listeners:
  - name: forecast-complete
    event: forecast
    group:
      by: [identifier.date]
      until: { distinct: identifier.step, values: [0, 6, 12, 18, 24] }
      wait: 18h
    triggers:
      - type: webhook
        url: "http://{{ env.BELLHOP_LISTEN }}/ping/weather/forecast"
        headers: { Authorization: "Bearer {{ env.BELLHOP_TOKEN }}" }
        retry_for: 1h

services:
  - scope: weather
    name: forecast
    probes:
      liveness:
        # The run begins at midnight, and has until 06:55.
        heartbeat: { cron: "0 0 * * *", timezone: UTC, grace: 6h 55m }
    on_probe:
      failure:
        url: ${ALERT_URL}
        retry_for: 6h
        body: { text: "The forecast is late: {{reason}}" }
      recovery:
        url: ${ALERT_URL}
        retry_for: 6h
        body: { text: "The forecast is complete" }
