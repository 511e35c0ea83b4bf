# yaml-language-server: $schema=../../bellhop.schema.json
# Tells a Discord channel of every probe failure and recovery.
# DISCORD_URL is the channel's webhook, as https://discord.com/api/v10/webhooks/ID/TOKEN, with no query.
listeners:
  - name: discord
    event: probe
    # A recovery stays behind its failure while that waits.
    order_by: identifier.pod
    triggers:
      - type: webhook
        # Without wait=true, Discord answers before it knows whether it has stored the message.
        url: "{{ env.DISCORD_URL }}?wait=true"
        body_template: |
          {
            "content": "{{ notification.payload.pod | truncate: 200 }} {{ notification.payload.transition }}{{#notification.payload.reason}}: {{ . | truncate: 1500 }}{{/notification.payload.reason}}",
            "allowed_mentions": {"parse": []}
          }
        rate: 30/m
        retries: 2
        retry_for: 24h
