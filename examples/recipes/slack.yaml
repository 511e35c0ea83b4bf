# yaml-language-server: $schema=../../bellhop.schema.json
# Tells a Slack channel of every probe failure and recovery.
# SLACK_URL is the channel's incoming webhook.
listeners:
  - name: slack
    event: probe
    # A recovery stays behind its failure while that waits.
    order_by: identifier.pod
    triggers:
      - type: webhook
        url: "{{ env.SLACK_URL }}"
        # The slack filter keeps a value such as <!channel> from pinging anyone.
        body_template: |
          {"text": "*{{ notification.payload.pod | slack }}* {{ notification.payload.probe | slack }} {{ notification.payload.transition }}{{#notification.payload.reason}}: {{ . | truncate: 500 | slack }}{{/notification.payload.reason}}"}
        rate: 1/s
        retries: 2
        retry_for: 24h
