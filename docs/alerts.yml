# Alert rules for Prometheus. Name this file under rule_files; monitoring.md describes the metrics.
# Every process reports the same shop, so each rule takes the highest or lowest of them.
# Deployments whose shops have the same names are told apart by their scrape jobs.
groups:
  - name: stockade
    rules:
      - alert: StockadeNoWorker
        expr: max by (job, shop) (stockade_workers) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: 'No worker serves shop {{ $labels.shop }}'
          description: Commands are queued and not decided. Start a service with STOCKADE_ROLE all or worker.

      - alert: StockadeNotScraped
        expr: absent(stockade_redis_up)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No Stockade process is being scraped
          description: Either none runs or the scrape is refused.

      - alert: StockadeShopNotScraped
        expr: >-
          max by (job, shop) (last_over_time(stockade_redis_up[1d])) unless on (job, shop)
          (stockade_redis_up or last_over_time(stockade_shop_removed[1d]) == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'No process of shop {{ $labels.shop }} is being scraped in job {{ $labels.job }}'
          description: Either none runs or the scrape is refused. If the shop was only taken out of STOCKADE_SHOPS, silence this for a day.

      - alert: StockadeShopStopped
        expr: max by (job, shop) (stockade_shop_stopped) == 1
        labels: { severity: critical }
        annotations:
          summary: 'Shop {{ $labels.shop }} is stopped'
          description: Redis has lost commits, or is out of memory or disk. The log and /readyz say which, and what to do.

      - alert: StockadeRedisDown
        expr: min by (job, shop) (stockade_redis_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'A process cannot use the Redis of shop {{ $labels.shop }}'
          description: Redis is away, its settings are unfit, or a replica is missing. The log and /readyz have the cause.

      - alert: StockadeJobsWaiting
        expr: max by (job, shop) (stockade_oldest_job_age_seconds) > 30
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: 'A job of shop {{ $labels.shop }} has waited for {{ $value | humanizeDuration }}'
          description: The queue is paused, commits are held up, or commands come faster than the shop decides them.

      - alert: StockadeJobsFailed
        expr: max by (job, shop) (stockade_backlog_jobs{state="failed"}) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value }} failed jobs of shop {{ $labels.shop }} are owed a result'
          description: See "stockade retry --list", repair the cause, and run "stockade retry".

      - alert: StockadeFollowerLagging
        expr: max by (job, shop, kind, name) (stockade_follower_lag_seconds) > 300
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'The {{ $labels.kind }} {{ $labels.name }} of shop {{ $labels.shop }} is {{ $value | humanizeDuration }} behind'
          description: No prune passes it meanwhile. See "stockade handlers list", "stockade webhooks list" or "stockade mirror status".

      - alert: StockadeArchiveLagging
        expr: max by (job, shop) (stockade_archive_lag_seconds) > 900
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'The archive of shop {{ $labels.shop }} is {{ $value | humanizeDuration }} behind'
          description: Redis grows meanwhile. See "stockade archive status" and the workers' log.

      - alert: StockadeFollowerStopped
        expr: max by (job, shop, kind, name) (stockade_follower_stopped) == 1
        labels: { severity: critical }
        annotations:
          summary: 'The {{ $labels.kind }} {{ $labels.name }} of shop {{ $labels.shop }} has stopped'
          description: It waits for an operator. "stockade handlers list", "stockade webhooks list" or "stockade mirror status" says what to do.

      - alert: StockadeEventsParked
        expr: max by (job, shop, kind, name) (stockade_follower_parked_events) > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'The {{ $labels.kind }} {{ $labels.name }} of shop {{ $labels.shop }} has parked {{ $value }} events'
          description: 'See "stockade {{ $labels.kind }}s parked {{ $labels.name }}", repair the cause, and retry or discard them.'

      - alert: StockadeDeliveryHeld
        expr: max by (job, shop) (stockade_delivery_held) == 1
        labels: { severity: critical }
        annotations:
          summary: 'Delivery is held for shop {{ $labels.shop }}'
          description: No handler, webhook or mirror gets events. See "stockade delivery status", then run "stockade delivery resume".

      - alert: StockadeRedisMemoryHigh
        expr: max by (job, shop) (stockade_redis_memory_bytes / (stockade_redis_max_memory_bytes > 0)) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The Redis of shop {{ $labels.shop }} uses {{ $value | humanizePercentage }} of its maxmemory'
          description: New work is refused from 90%. Raise maxmemory, or run "stockade prune".
