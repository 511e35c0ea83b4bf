# yaml-language-server: $schema=../../bellhop.schema.json
# Tells a Telegram chat of every probe failure and recovery.
# TELEGRAM_TOKEN is the bot's token, and TELEGRAM_CHAT the chat's id.
listeners:
  - name: telegram
    event: probe
    # A recovery stays behind its failure while that waits.
    order_by: identifier.pod
    triggers:
      - type: webhook
        url: '{{ env.TELEGRAM_API | default: "https://api.telegram.org" }}/bot{{ env.TELEGRAM_TOKEN }}/sendMessage'
        # With no parse_mode, no value can be broken markup.
        body_template: |
          {
            "chat_id": "{{ env.TELEGRAM_CHAT }}",
            "text": "{{ notification.payload.pod | truncate: 200 }} {{ notification.payload.transition }}{{#notification.payload.reason}}: {{ . | truncate: 1500 }}{{/notification.payload.reason}}"
          }
        rate: 20/m
        retries: 2
        retry_for: 24h
