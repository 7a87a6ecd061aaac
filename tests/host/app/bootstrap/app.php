<?php

use Illuminate\Foundation\Application;

// Laravel 11 and later.
if (method_exists(Application::class, 'configure')) {
    return Application::configure(basePath: dirname(__DIR__))
        ->withRouting(commands: __DIR__.'/../routes/console.php')
        ->withMiddleware()
        ->withExceptions()
        ->create();
}

$app = new Application(dirname(__DIR__));
$app->singleton(Illuminate\Contracts\Http\Kernel::class, Illuminate\Foundation\Http\Kernel::class);
$app->singleton(Illuminate\Contracts\Console\Kernel::class, App\Console\Kernel::class);
$app->singleton(Illuminate\Contracts\Debug\ExceptionHandler::class, Illuminate\Foundation\Exceptions\Handler::class);

return $app;
