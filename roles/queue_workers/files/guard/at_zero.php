<?php

// What a launcher runs in place of the worker of a program at zero.

foreach (explode(' ', 'Facts Clock State Record Limits Watch RedisSocket RedisWatch DatabaseWatch Lookout') as $name) {
    require __DIR__ . "/$name.php";
}

exit(Stoker\Guard\Lookout::run());
