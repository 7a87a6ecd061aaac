<?php

// Closes the attempts of dead workers. The launcher has loaded the guard's other classes.

require dirname((new ReflectionClass(Stoker\Guard\Guard::class))->getFileName()) . '/Closer.php';

foreach (Stoker\Guard\Closer::closeAll(stoker_request()['records']) as $error) {
    stoker_say(['error' => stoker_cause($error)]);
}
