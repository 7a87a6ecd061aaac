<?php

// What a tick and an inspection both need to know of a schedule.

/** @return array<string, array{0: string, 1: object}> the name and the event of each task in this environment, by key */
function stoker_tasks(object $schedule): array
{
    [$tasks, $seen, $taken] = [[], [], []];
    foreach ($schedule->events() as $event) {
        if ($event->runsInEnvironment(app()->environment())) {
            $name = $own = substr(stoker_task_name($event), 0, 120);
            while (isset($taken[$name])) {
                $name = "$own #" . ($seen[$own] = 1 + ($seen[$own] ?? 1));
            }
            $taken[$name] = true;
            $tasks['t' . substr(md5($name), 0, 11)] = [$name, $event];
        }
    }

    return $tasks;
}

// Of a command only the plain words at its start, as an option, a URL or a variable may hold a secret.
// A date or a time would make another task of it at each tick.
function stoker_task_name(object $event): string
{
    $description = is_string($event->description) ? $event->description : '';
    if (! $event instanceof Illuminate\Console\Scheduling\CallbackEvent) {
        $command = preg_replace(["/^.*?artisan'? /s", "/^\s*(\w+=('[^']*'|\"[^\"]*\"|\S*)\s+)*/"], '', $event->command);
        $word = "('?)(?!-)(?:(?!://|\d{6}|\d\d[-:/]\d\d)[\w:./+-])+\\1";
        preg_match("~^(?:$word(?: +|$))*~", substr($command, 0, 500), $words);
        $command = trim(str_replace("'", '', $words[0])) ?: 'command';

        return $description ? "$command ($description)" : $command;
    }
    if ($description) {
        return $description;
    }
    $callback = (function () {
        return $this->callback;
    })->call($event);
    if (! $callback instanceof Closure) {
        $owner = is_array($callback) ? $callback[0] : $callback;

        return is_object($owner) ? (string) strtok(get_class($owner), "\0") : $owner;
    }
    $function = new ReflectionFunction($callback);
    $file = str_replace(base_path() . '/', '', $function->getFileName());

    return "closure at $file:{$function->getStartLine()}";
}

// What keeps Laravel from telling whether a task is due.
function stoker_task_fault(object $event): ?string
{
    try {
        new Cron\CronExpression($event->expression);
    } catch (Throwable $error) {
        return 'the expression ' . json_encode($event->expression, JSON_UNESCAPED_SLASHES);
    }
    try {
        $event->timezone && Illuminate\Support\Carbon::now()->setTimezone($event->timezone);
    } catch (Throwable $error) {
        return 'the time zone ' . json_encode($event->timezone, JSON_UNESCAPED_SLASHES);
    }

    return null;
}

// The first minute after a time in which a task is due. 30 February is a way to say never.
function stoker_task_next(object $event, int $after): ?int
{
    try {
        $event = clone $event; // Laravel takes an object as a zone, but not for this.
        $event->timezone = $event->timezone instanceof DateTimeZone ? $event->timezone->getName() : $event->timezone;

        return $event->nextRunDate(Illuminate\Support\Carbon::now()->setTimestamp($after))->getTimestamp();
    } catch (Throwable $error) {
        return null;
    }
}

/** @return array<string, array<string, mixed>> as ScheduledTask in model/boot.py */
function stoker_task_facts(): array
{
    return array_map(function (array $task): array {
        [$name, $event] = $task;

        return ['name' => $name, 'next' => stoker_task_next($event, time()), 'fault' => stoker_task_fault($event)];
    }, stoker_tasks(app(Illuminate\Console\Scheduling\Schedule::class)));
}
