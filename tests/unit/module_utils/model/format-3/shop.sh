# Managed by stoker.laravel (format 3, app shop, file shop.sh). Edits are overwritten.
# Runs artisan for the scheduler, with the PHP and the environment of the app's workers.
exec >/dev/null 2>&1
command exec >>/var/log/queue-workers/shop/shop.scheduler.log 2>&1 # a log that was deleted must not stop the scheduler
export HOME=/home/shop
export TOKEN=s3cret
export USER=shop
[ -f /srv/shop/current/artisan ] || exit 0 # not deployed yet
cd /srv/shop/current && exec /usr/bin/php ${QUEUE_WORKERS_TICK:+/usr/local/lib/queue-workers/guard/schedule.php} /srv/shop/current/artisan "$@"
