<?php
// The queued classes that set a timeout of their own, and where any class sends itself. No constructor is run.
// Throughout, null means "not set" and false "set to something that only running the code would tell".

// The folders of the app's own code: those of composer.json, and modules that Composer maps from outside vendor.
function stoker_folders()
{
    $composer = json_decode((string) @file_get_contents('composer.json'), true);
    $mapped = is_file('vendor/composer/autoload_psr4.php') ? require 'vendor/composer/autoload_psr4.php' : [];
    $real = function (array $folders) {
        return array_filter(array_map('realpath', Illuminate\Support\Arr::flatten($folders)));
    };
    $own = array_filter($real($mapped), function ($folder) {
        return strpos($folder, getcwd().'/') === 0 && strpos($folder, getcwd().'/vendor/') !== 0;
    });
    $declared = $real([app()->path(), $composer['autoload']['psr-4'] ?? [], $composer['autoload']['classmap'] ?? []]);

    return array_merge($declared, array_diff($own, $real($composer['autoload-dev'] ?? [])));
}

function stoker_php_files(array $paths)
{
    for ($seen = []; $paths;) {
        $path = array_pop($paths);
        if (substr($path, -4) === '.php') {
            yield $path;
        } elseif (is_dir($path) && ! isset($seen[$path = realpath($path)])) {
            $seen[$path] = true;
            foreach (preg_grep('/^(\.|(vendor|node_modules|storage|tests)$)/', scandir($path) ?: [], PREG_GREP_INVERT) as $name) {
                $paths[] = "$path/$name";
            }
        }
    }
}

// A function that gives the full name of a class as this source file spells it.
function stoker_namer($source)
{
    $head = preg_replace('~/\*.*?\*/|//[^\n]*~s', '', $source);
    $head = preg_split('/\b(?<!::)(?:class|trait|interface)\s+\w/', $head, 2)[0];
    $namespace = preg_match('/\bnamespace\s+([\w\\\\]+)/', $head, $found) ? "$found[1]\\" : '';
    $imports = [];
    preg_match_all('/\buse\s+(?:([\w\\\\]+)\{)?([\w\\\\,\s]+)/', $head, $uses, PREG_SET_ORDER);
    foreach ($uses as [, $prefix, $list]) {
        foreach (explode(',', $list) as $import) {
            $words = preg_split('/\s+/', trim($import));
            $imports[substr(strrchr('\\'.end($words), '\\'), 1)] = ltrim($prefix.$words[0], '\\');
        }
    }

    return function ($name) use ($namespace, $imports) {
        $first = explode('\\', $name)[0];

        return $first === '' ? substr($name, 1) : ($imports[$first] ?? $namespace.$first).substr($name, strlen($first));
    };
}

// Each of the app's classes and interfaces => what it extends and implements. Reading is far cheaper than loading.
function stoker_lineage()
{
    $lineage = [];
    foreach (stoker_php_files(stoker_folders()) as $file) {
        $source = (string) @file_get_contents($file);
        $short = basename($file, '.php');
        preg_match_all('~\b(?:class|interface)\s+(\w+)\s*((?:extends|implements)\s[\w\\\\,\s]+)?(?:\{|/[/*])~', $source, $heads, PREG_SET_ORDER);
        foreach ($heads as $head) {
            if ($head[1] === $short) {
                $namer = stoker_namer($source);
                $bases = preg_split('/(?:[\s,]|\bextends\s|\bimplements\s)+/', $head[2] ?? '', -1, PREG_SPLIT_NO_EMPTY);
                $lineage[$namer($short)] = array_merge($lineage[$namer($short)] ?? [], array_map($namer, $bases));
            }
        }
    }

    return $lineage;
}

// Runs $load, which loads a class. If that ends PHP the shutdown function names the class, and the next boot skips it.
function stoker_load($name, callable $load)
{
    if (in_array($name, stoker_request()['skip'], true)) {
        return false;
    }
    $GLOBALS['stoker_loading'] = $name;
    try {
        return $load($name);
    } catch (Throwable $error) {
        $syntax = $error instanceof CompileError;
        $GLOBALS[$syntax ? 'stoker_syntax_errors' : 'stoker_load_errors'][$name] = $syntax ? stoker_place($error->getFile(), $error->getLine()) : stoker_cause($error);

        return false;
    } finally {
        unset($GLOBALS['stoker_loading']);
    }
}

// The app's classes that are ShouldQueue. Only the packages' classes that they build on are loaded to tell.
function stoker_queued()
{
    $lineage = stoker_lineage();
    $heirs = [];
    foreach ($lineage as $name => $bases) {
        foreach ($bases as $base) {
            $heirs[$base][$name] = true;
        }
    }
    $next = array_filter(array_keys(array_diff_key($heirs, $lineage)), function ($base) {
        return stoker_load($base, function ($name) {
            return is_a($name, Illuminate\Contracts\Queue\ShouldQueue::class, true);
        });
    });
    for ($queued = []; $next;) {
        $new = array_diff_key($heirs[array_pop($next)] ?? [], $queued);
        $queued += $new;
        $next = $new ? array_merge($next, array_keys($new)) : $next;
    }
    ksort($queued);

    return array_keys($queued);
}

// A method's statements without comments, each with whether it always runs.
function stoker_statements(ReflectionMethod $method)
{
    static $known = [];
    $key = $method->getFileName().':'.$method->getStartLine().':'.$method->name;
    if (isset($known[$key]) || ! is_file((string) $method->getFileName())) {
        return $known[$key] ?? [];
    }
    $lines = array_slice(file($method->getFileName()), $method->getStartLine() - 1, $method->getEndLine() - $method->getStartLine() + 1);
    $source = implode('', $lines);
    [$statements, $code, $depth, $returned] = [[], '', 0, false];
    foreach (token_get_all('<?php '.(stristr($source, "function $method->name(") ?: $source)) as $token) {
        [$kind, $text] = is_array($token) ? $token : [null, $token];
        if (! in_array($text, [';', '{', '${', '}'], true)) {
            $code .= $kind === T_COMMENT || $kind === T_DOC_COMMENT ? ' ' : $text;
            continue;
        }
        $code = trim($code);
        if ($depth && $code !== '') {
            $statements[] = [$code, $depth === 1 && ! $returned && preg_match('/^(\$this\b|parent::|return\b)/', $code)];
            $returned = $returned || preg_match('/\breturn\b/', $code);
        }
        $code = '';
        $depth += [';' => 0, '}' => -1][$text] ?? 1;
        if ($text === '}' && ! $depth) {
            break;
        }
    }

    return $known[$key] = $statements;
}

// The value of a literal, a constant, an enum case or a config() call in a method of $class.
function stoker_literal($code, ReflectionMethod $method, ReflectionClass $class)
{
    $code = preg_replace('/^\(int\)\s*/', '', trim($code));
    if (preg_match('/^\d[\d_]*(\s*\*\s*\d[\d_]*)*$/', $code)) {
        return array_product(array_map('intval', explode('*', str_replace('_', '', $code))));
    }
    if (preg_match('/^([\w\\\\]+)::(\w+)(?:->value)?$/', $code, $found)) {
        $owner = ['static' => $class->name, 'self' => $method->class][$found[1]]
            ?? stoker_namer(file_get_contents($method->getFileName()))($found[1]);

        return class_exists($owner) || interface_exists($owner) ? (new ReflectionClass($owner))->getConstant($found[2]) : false;
    }
    if (preg_match('/^config\(\s*([\'"])([\w.-]+)\1\s*(?:,([^()]+))?\)$/', $code, $found)) {
        return config($found[2], stoker_literal($found[3] ?? 'null', $method, $class));
    }

    return preg_match('/^([\'"])([^\'"$\\\\]*)\1$/', $code, $found) ? $found[2] : ($code === 'null' ? null : false);
}

// What a method sets, also through parent:: and the object's other methods: [setting, operator, value, always].
function stoker_assignments(ReflectionMethod $method, ReflectionClass $class, $always = true, array $callers = [])
{
    $key = "$method->class::$method->name";
    foreach (in_array($key, $callers, true) ? [] : stoker_statements($method) as [$code, $sure]) {
        $sure = $sure && $always;
        if (preg_match('/\$this->(timeout|queue|connection)\s*((?:\?\?|[-+*.])?)=(?![=>])(.*)/s', $code, $found)) {
            $value = in_array($found[2], ['', '??'], true) ? stoker_literal($found[3], $method, $class) : false;
            yield [$found[1], $found[2], $value, $sure];
        }
        preg_match_all('/(\$this\s*->|parent::|\G(?!^)\s*->)\s*(\w+)(\(((?:[^()]++|(?3))*)\))/', $code, $calls, PREG_SET_ORDER);
        foreach ($calls as [, $through, $name, , $arguments]) {
            $owner = $through === 'parent::' ? $method->getDeclaringClass()->getParentClass() : $class;
            if (preg_match('/^(?:allOn|on)(Queue|Connection)$/', $name, $found)) {
                yield [strtolower($found[1]), '', stoker_literal($arguments, $method, $class), $sure];
            } elseif ($owner && $owner->hasMethod($name)) {
                yield from stoker_assignments($owner->getMethod($name), $class, $sure, array_merge($callers, [$key]));
            }
        }
    }
}

// A property once the constructor has run. Of several timeouts that it may end with, the worst counts.
function stoker_property(ReflectionClass $class, $name, array $assignments)
{
    $property = $class->hasProperty($name) ? $class->getProperty($name) : null;
    if ($property && (! $property->isPublic() || $property->isStatic())) {
        return null;
    }
    $values = [$property && PHP_MAJOR_VERSION >= 8 && $property->isPromoted() ? false : $class->getDefaultProperties()[$name] ?? null];
    foreach ($assignments as [$setting, $operator, $value, $always]) {
        if ($setting === $name && ($operator !== '??' || in_array(null, $values, true))) {
            $values = $always && $operator !== '??' ? [$value] : array_merge($always ? array_filter($values) : $values, [$value]);
        }
    }
    $numbers = array_filter($values, 'is_numeric');
    if ($name === 'timeout' && $numbers && ! in_array(false, $values, true)) {
        return min($numbers) > 0 ? max($numbers) : 0;
    }

    return count($values) === 1 ? reset($values) : false;
}

// From Laravel 13 an attribute or a queue route can take the property's place. The order has changed between its
// releases, so Laravel itself is asked, about a blank object.
function stoker_setting(ReflectionClass $class, $name, $value)
{
    static $reader, $modern;
    $modern = $modern ?? trait_exists(Illuminate\Queue\Attributes\ReadsQueueAttributes::class);
    $attribute = 'Illuminate\Queue\Attributes\\'.ucfirst($name);
    if (! $modern || $value === false) {
        return $value;
    }
    if ($class->hasMethod('__destruct')) {
        return $class->getAttributes($attribute) ? false : $value;
    }
    $reader = $reader ?? new class
    {
        use Illuminate\Queue\Attributes\ReadsQueueAttributes { getAttributeValue as public; }
    };
    $blank = $class->newInstanceWithoutConstructor();
    if ($value !== null) {
        (function () use ($name, $value) {
            $this->$name = $value;
        })->bindTo($blank, $class->hasProperty($name) ? $class->getProperty($name)->class : $class->name)();
    }
    $value = $reader->getAttributeValue($blank, $attribute, $name);

    return $value ?? ($name !== 'timeout' && app()->bound('queue.routes') ? app('queue.routes')->{"get$name"}($blank) : null);
}

// Laravel queues a listener without running its constructor.
function stoker_is_listener(ReflectionClass $class)
{
    static $registered;
    if ($registered === null) {
        $listeners = method_exists(app('events'), 'getRawListeners') ? app('events')->getRawListeners() : [];
        $registered = array_flip(preg_replace('/@.*/', '', array_filter(Illuminate\Support\Arr::flatten($listeners), 'is_string')));
    }

    return ! $class->hasMethod('dispatch') && (isset($registered[$class->name]) || strpos($class->name, '\Listeners\\') !== false);
}

// The connection or the queue. A listener has viaQueue(), and a notification viaQueues(), with one for each channel.
function stoker_destination(ReflectionClass $class, $name, array $assignments)
{
    if ($class->hasMethod("via$name") && stoker_is_listener($class)) {
        $statements = stoker_statements($method = $class->getMethod("via$name"));
        $plain = count($statements) === 1 && preg_match('/^return\b(.*)/s', $statements[0][0], $found);
        $value = $plain ? stoker_literal($found[1], $method, $class) : false;
    } else {
        $value = $class->hasMethod("via{$name}s") ? false : stoker_setting($class, $name, stoker_property($class, $name, $assignments));
    }

    return $value instanceof UnitEnum ? (string) ($value->value ?? $value->name) : $value;
}

function stoker_job($name)
{
    if (! class_exists($name) || ($class = new ReflectionClass($name))->isAbstract()) {
        return null;
    }
    $constructor = stoker_is_listener($class) ? null : $class->getConstructor();
    $assignments = $constructor ? iterator_to_array(stoker_assignments($constructor, $class), false) : [];
    $timeout = stoker_setting($class, 'timeout', stoker_property($class, 'timeout', $assignments));
    $job = ['name' => $name, 'timeout' => is_numeric($timeout) ? (int) $timeout : null, 'computed' => false];
    foreach (['connection', 'queue'] as $setting) {
        $value = stoker_destination($class, $setting, $assignments);
        $job[$setting] = is_string($value) && $value !== '' ? $value : null;
        $job['computed'] = $job['computed'] || $value === false;
    }

    if (! $job['computed'] && ($job['connection'] || $job['queue'])) {
        $route = &$GLOBALS['stoker_routes']["$job[connection]:$job[queue]"];
        $route = ['connection' => $job['connection'], 'queue' => $job['queue'], 'jobs' => array_slice(array_merge($route['jobs'] ?? [], [$name]), 0, 3)];
    }

    return $timeout === null ? null : $job;
}

function stoker_jobs()
{
    set_error_handler(function () {
        return true; // A deprecation in a class is neither a fault nor a line for the app's log.
    });
    $jobs = [];
    foreach (stoker_queued() as $name) {
        $jobs[$name] = stoker_load($name, 'stoker_job');
    }
    restore_error_handler();

    return [
        'jobs' => array_values(array_filter($jobs)),
        'routes' => array_values($GLOBALS['stoker_routes'] ?? []),
        'unloadable' => array_keys($jobs, false, true),
        'syntax_errors' => (object) array_intersect_key($GLOBALS['stoker_syntax_errors'] ?? [], $jobs),
        'load_errors' => (object) array_intersect_key($GLOBALS['stoker_load_errors'] ?? [], $jobs),
    ];
}

// A file can be given any date, but the kernel notes when that was.
function stoker_edited_at($file)
{
    return min((int) @filemtime($file), (int) @filectime($file));
}

// The file of the app's code that was edited last, and a hash that changes with any of them and with the config.
function stoker_code()
{
    $times = [];
    foreach (stoker_php_files(array_merge(stoker_folders(), array_filter(array_map('realpath', ['config', 'routes'])))) as $file) {
        $times[$file] = stoker_edited_at($file);
    }
    $times['vendor/composer/installed.json'] = stoker_edited_at('vendor/composer/installed.json');
    $settings = [getcwd(), @filemtime('.env'), @filemtime('bootstrap/cache/config.php')];
    $past = array_filter($times, function ($time) {
        return $time <= time();
    });
    $file = (string) array_search($changed = max($past ?: [0]), $past, true);

    // An edit within the same second as this look would not change the hash.
    return ['file' => str_replace(getcwd().'/', '', $file), 'changed' => $changed, 'hash' => md5(serialize([$times, $settings, $changed >= time() - 1]))];
}

// Reading thousands of classes takes a second, so a health check brings the hash of the code that it last read.
if (stoker_request()['jobs']) {
    $stoker_known = stoker_request()['known_code'] ?? null;
    $stoker_known && stoker_say(['code' => $stoker_code = stoker_code()]);
    if ($stoker_known && $stoker_known['hash'] === $stoker_code['hash']) {
        $stoker_routes = $stoker_known['routes'];
    } else {
        stoker_say(stoker_jobs());
    }
}
