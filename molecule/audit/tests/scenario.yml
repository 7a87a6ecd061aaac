---
# Deployed apps and no Supervisor. The tests write the programs by hand.
deploy:
  - name: shop
    env: {DB_QUEUE_RETRY_AFTER: 600}
  - name: api
    horizon: true
    env: {REDIS_QUEUE_RETRY_AFTER: 600, HORIZON_TIMEOUT: 500, HORIZON_PROCESSES: 1}
  - name: blog
    env: {DB_QUEUE_RETRY_AFTER: 600}
    files:
      # It boots for an inspection, and ends under Supervisor if it has BREAK in its environment.
      routes/console.php: |
        <?php
        getenv('BREAK') && getenv('SUPERVISOR_ENABLED') && exit(1);
