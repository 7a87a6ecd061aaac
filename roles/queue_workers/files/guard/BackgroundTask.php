<?php

namespace Stoker\Guard;

use Illuminate\Console\Scheduling\Event;

// A task with runInBackground() outlasts its tick, so its shell adds the exit status to its record.
final class BackgroundTask extends Event
{
    private const COMMAND = '/^(\(.* 2>&1 ; )(.*) "\$\?"\)/s';

    /** @var string|null while it is being started */
    public $recordPath;

    // sudo, which user() calls, closes the record, and the run would look dead.
    public static function fits(Event $event): bool
    {
        $isPlain = get_class($event) === Event::class && ! $event->user;

        return $isPlain && preg_match(self::COMMAND, $event->buildCommand());
    }

    public function buildCommand(): string
    {
        return preg_replace_callback(self::COMMAND, function (array $parts): string {
            [$whole, $task, $finish] = $parts;
            $tell = 'echo "{\"say\":\"exit\",\"status\":$status}" >> ' . escapeshellarg((string) $this->recordPath);

            return $this->recordPath ? "{$task}status=\$? ; $finish \"\$status\" ; $tell)" : $whole;
        }, parent::buildCommand());
    }
}
