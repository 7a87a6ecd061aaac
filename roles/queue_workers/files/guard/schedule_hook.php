<?php

// Laravel makes this call once it has loaded its config. As with hooks.php, PHP looks in the caller's namespace first.

namespace Illuminate\Foundation\Bootstrap;

use Stoker\Guard\Tick;

function date_default_timezone_set(string $zone): bool
{
    Tick::join(app());

    return \date_default_timezone_set($zone);
}
