<?php

namespace Stoker\Guard;

use Illuminate\Console\Scheduling\Event;
use Illuminate\Support\ProcessUtils;

// A task with runInBackground() outlasts its tick, so its shell adds the exit status to its record.
final class BackgroundTask extends Event
{
    private const COMMAND = '/^\((.* 2>&1) ; (.*) "\$\?"\)/s';

    /** @var string|null while it is being started */
    public $recordPath;

    // sudo, which user() calls, closes the record, and the run would look dead.
    public static function fits(Event $event): bool
    {
        $isPlain = get_class($event) === Event::class && ! $event->user;

        return $isPlain && preg_match(self::COMMAND, $event->buildCommand());
    }

    // The app's callbacks know the plain task and its listeners get this one, so the two share their properties.
    public static function of(Event $event): self
    {
        $task = Objects::copyAs($event, self::class);
        foreach (array_keys(get_object_vars($event)) as $property) {
            $task->$property = &$event->$property;
        }

        return $task;
    }

    // The command gets a subshell, so that its `exit`, `exec` or `cd` does not reach what follows it.
    public function buildCommand(): string
    {
        return preg_replace_callback(self::COMMAND, function (array $parts): string {
            [$whole, $task, $finish] = $parts;
            $record = ProcessUtils::escapeArgument((string) $this->recordPath);
            $tell = 'echo "{\"say\":\"exit\",\"status\":$status}" >> ' . $record;

            return $this->recordPath ? "( ( $task ) ; status=\$? ; $finish \"\$status\" ; $tell)" : $whole;
        }, parent::buildCommand());
    }
}
