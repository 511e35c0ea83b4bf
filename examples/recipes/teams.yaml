# yaml-language-server: $schema=../../bellhop.schema.json
# Posts a card to Teams for every probe failure and recovery.
# TEAMS_URL is a Workflows webhook, exactly as it was issued.
listeners:
  - name: teams
    event: probe
    # A recovery stays behind its failure while that waits.
    order_by: identifier.pod
    triggers:
      - type: teams
        url: "{{ env.TEAMS_URL }}"
        title_template: "{{ notification.payload.pod }} {{ notification.payload.transition }}"
        retries: 2
        retry_for: 24h
