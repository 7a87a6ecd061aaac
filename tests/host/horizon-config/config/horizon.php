<?php

use Illuminate\Support\Str;

return [
    'path' => 'horizon',
    'use' => 'default',
    'prefix' => env('HORIZON_PREFIX', Str::slug(env('APP_NAME', 'laravel'), '_').'_horizon:'),
    'middleware' => ['web'],
    'fast_termination' => (bool) env('HORIZON_FAST_TERMINATION', false),
    'memory_limit' => 64,

    'defaults' => [
        'supervisor-1' => [
            'connection' => env('HORIZON_CONNECTION', 'redis'),
            'queue' => explode(',', env('HORIZON_QUEUES', 'default')),
            'balance' => env('HORIZON_BALANCE', 'auto'),
            'maxProcesses' => 1,
            'maxTime' => 0,
            'maxJobs' => 0,
            'memory' => 128,
            'tries' => (int) env('HORIZON_TRIES', 1),
            'timeout' => (int) env('HORIZON_TIMEOUT', 60),
            'nice' => 0,
        ],
    ],

    'environments' => [
        'production' => [
            'supervisor-1' => ['maxProcesses' => (int) env('HORIZON_PROCESSES', 2)],
        ],

        'local' => [
            'supervisor-1' => ['maxProcesses' => 2],
        ],
    ],
];
