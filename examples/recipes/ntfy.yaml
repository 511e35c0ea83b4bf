# yaml-language-server: $schema=../../bellhop.schema.json
# Pushes every probe failure to a phone.
# NTFY_URL is the topic, such as https://ntfy.sh/a-name-nobody-can-guess.
listeners:
  - name: ntfy
    event: probe
    identifiers: { transition: failure }
    triggers:
      - type: webhook
        url: "{{ env.NTFY_URL }}"
        headers:
          Content-Type: text/plain; charset=utf-8
          Title: "{{ notification.payload.pod }} is down"
          Priority: "4"
          Tags: rotating_light
        # ntfy turns a body over 4,096 bytes into an attachment.
        body_template: "{{ notification.payload.reason | truncate: 1000 }}"
        retries: 2
        retry_for: 24h
