# yaml-language-server: $schema=../../bellhop.schema.json
# Runs TASK_SCRIPT at 02:30 on weekdays, with the time that it was due as its argument.
# If the machine was off then, it runs once at the next start. A run that exits 75 is tried again for
# up to 4 hours. One that fails otherwise is parked.
schedules:
  nightly:
    cron: ${NIGHTLY_CRON:-30 2 * * 1-5}
    timezone: ${NIGHTLY_TIMEZONE:-Europe/Berlin}
    catch_up: latest

listeners:
  - event: nightly
    triggers:
      - type: command
        command: '{{ env.TASK_SCRIPT | default: "./nightly.sh" }} {{ notification.identifier.scheduled_at }}'
        timeout: 2h
        retry_for: 4h
