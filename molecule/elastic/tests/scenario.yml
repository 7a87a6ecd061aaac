---
# Elastic workers, a daemon and process controls. Each test leaves the apps as it found them.
deploy:
  - name: shop
    env: {QUEUE_CONNECTION: redis}
  - name: tools
    files:
      routes/schedule.php: |
        <?php
        Illuminate\Support\Facades\Artisan::command('serve:port {--crash}', function () {
            $server = stream_socket_server('tcp://127.0.0.1:8123') ?: exit(4);
            App\Support\Ledger::append('start', 'daemon');
            pcntl_async_signals(true);
            pcntl_signal(SIGTERM, function () { sleep(1); App\Support\Ledger::append('end', 'daemon'); exit(0); });
            while (true) sleep(1);
        });
        Illuminate\Support\Facades\Artisan::command('serve:deaf', function () {
            pcntl_signal(SIGTERM, SIG_IGN);
            for ($forks = 0; $forks < 6 && pcntl_fork(); $forks++);
            while (true) sleep(1);
        });
      app/Jobs/Hoard.php: |
        <?php namespace App\Jobs;
        // SQLite's memory, like GD's or Imagick's, is not PHP's own.
        class Hoard extends LedgerJob {
            static $kept;
            public function handle(): void {
                self::$kept = new \PDO('sqlite::memory:');
                self::$kept->exec('create table t (megabyte blob)');
                for ($rows = 0; $rows < 150; $rows++) self::$kept->exec('insert into t values (randomblob(1000000))');
                parent::handle();
            }
        }
      app/Jobs/Glutton.php: |
        <?php namespace App\Jobs;
        class Glutton extends LedgerJob {
            public function handle(): void {
                exec('php -d memory_limit=-1 -r \'$a = str_repeat("x", 400 << 20); sleep(60);\'');
                parent::handle();
            }
        }
      app/Jobs/Tell.php: |
        <?php namespace App\Jobs;
        class Tell extends LedgerJob {
            public function handle(): void {
                file_put_contents(storage_path('told'), sprintf('%s %o %d', ini_get('memory_limit'), umask(), pcntl_getpriority()));
                parent::handle();
            }
        }
# A daemon passes once it has lasted 4 s, so the bad one crashes before a boot that may take longer.
shell: |
  sed -i '2a if (in_array("--crash", $argv)) exit(3);' /srv/tools/current/artisan
variables:
  queue_workers_apps:
    - name: shop
      path: /srv/shop/current
      workers:
        - {name: worker, processes: 1, max_processes: 4}
        - {name: db, connection: database, processes: 1, max_processes: 3}
    - name: tools
      path: /srv/tools/current
      umask: "002"
      workers:
        - name: worker
          processes: 1
          sleep: 0.2
          tries: 1
          memory: 64
          max_memory: 350
          nice: 10
          php_ini: {memory_limit: 700M}
          arguments: --quiet
          supervisor_options: {priority: 10}
        - {name: "off", queue: "off", processes: 0}
      daemons:
        - {name: port, command: "php artisan serve:port"}
