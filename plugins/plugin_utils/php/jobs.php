<?php
// The queued classes that set a timeout of their own, and where they send themselves.

// Class name => file, for the classes of composer.json's psr-4 folders that may be queued. Loading a class costs
// far more than reading it, so only those that show a sign of it, or build on one that does, are picked.
function stoker_candidates()
{
    $map = json_decode((string) @file_get_contents('composer.json'), true)['autoload']['psr-4'] ?? ['App\\' => 'app/'];
    $picked = $heirs = [];
    foreach ($map as $namespace => $folders) {
        foreach (array_filter(array_map('realpath', (array) $folders)) as $folder) {
            $tree = new RecursiveCallbackFilterIterator(
                new RecursiveDirectoryIterator($folder, FilesystemIterator::SKIP_DOTS | FilesystemIterator::FOLLOW_SYMLINKS),
                function ($entry) {
                    return $entry->getExtension() === 'php' || ($entry->isDir() && ! preg_match('/^(\.|(vendor|node_modules|storage)$)/', $entry->getFilename()));
                }
            );
            foreach (new RecursiveIteratorIterator($tree, RecursiveIteratorIterator::LEAVES_ONLY, RecursiveIteratorIterator::CATCH_GET_CHILD) as $file => $entry) {
                $source = (string) @file_get_contents($file);
                $short = $entry->getBasename('.php');
                $class = $namespace.strtr(substr($file, strlen($folder) + 1, -4), '/', '\\');
                $declares = preg_match('/\b(?:class|trait|interface)\s+'.preg_quote($short, '/').'\b/', $source);
                if (! $declares || (preg_match('/\bnamespace\s+([\w\\\\]+)\s*[;{]/', $source, $found) && "$found[1]\\$short" !== $class)) {
                    continue;
                }
                if (preg_match('/ShouldQueue|Queueable/', $source) || preg_match('/\\\\(Jobs|Mail|Notifications|Listeners)\\\\/', $class)) {
                    $picked[$class] = $file;
                } elseif (preg_match_all('/\b(?:extends|implements|use)\s+([\w\\\\,\s]+)/', $source, $found)) {
                    foreach (array_unique(preg_split('/[\\\\,\s]+/', implode(' ', $found[1]))) as $word) {
                        $heirs[$word][$class] = $file;
                    }
                }
            }
        }
    }
    for ($queue = array_keys($picked); $queue;) {
        $new = array_diff_key($heirs[class_basename(array_pop($queue))] ?? [], $picked);
        $picked += $new;
        array_push($queue, ...array_keys($new));
    }
    ksort($picked);

    return $picked;
}

// The source of the constructor, after that of the parents' constructors which it calls, without comments.
function stoker_constructor(ReflectionClass $class)
{
    $method = $class->getConstructor();
    $source = stoker_source($method);
    $parent = $method ? $method->getDeclaringClass()->getParentClass() : null;

    return ($parent && strpos($source, 'parent::__construct') !== false ? stoker_constructor($parent) : '').$source;
}

function stoker_source($method)
{
    if (! $method || ! $method->getFileName()) {
        return '';
    }
    $lines = array_slice(file($method->getFileName()), $method->getStartLine() - 1, $method->getEndLine() - $method->getStartLine() + 1);

    return preg_replace('~/\*.*?\*/|(?<=^|\s)(//|#(?!\[))[^\n]*~s', '', implode('', $lines));
}

// A literal or a constant from source code; false for anything that only running the code would tell.
function stoker_literal($code, ReflectionClass $class)
{
    $code = trim($code);
    if (preg_match('/^\d[\d_]*(\s*\*\s*\d[\d_]*)*$/', $code)) {
        return array_product(array_map('intval', explode('*', str_replace('_', '', $code))));
    }
    if (preg_match('/^(?:self|static)::(\w+)$/', $code, $found)) {
        return $class->getConstant($found[1]);
    }

    return preg_match('/^([\'"])([^\'"$\\\\]*)\1$/', $code, $found) ? $found[2] : ($code === 'null' ? null : false);
}

// One setting as Laravel finds it: what the constructor sets, else an attribute, unless a subclass overrides that
// with a public property, else the property. Null: not set. False: set to something that cannot be read.
function stoker_setting(ReflectionClass $class, $name, $constructor)
{
    $title = ucfirst($name);
    $property = $class->hasProperty($name) ? $class->getProperty($name) : null;
    if ($name !== 'timeout' && $class->hasMethod("via$title")) {
        $returns = preg_match_all('/\breturn\s([^;]+);/', stoker_source($class->getMethod("via$title")), $found);

        return $returns === 1 ? stoker_literal($found[1][0], $class) : false;
    }
    if (! $property || $property->isPublic()) {
        $pattern = '/\$this->'.$name.'\s*(?:\?\?)?=(?!=)([^;]+);|\$this(?:\s*->\w+\([^()]*\))*?\s*->on'.$title.'\(([^)]*)\)/';
        if (preg_match_all($pattern, $constructor, $found, PREG_SET_ORDER)) {
            $values = array_map(function ($match) use ($class) {
                return stoker_literal(end($match), $class);
            }, $found);
            $conditional = count($values) > 1 && preg_match('/\b(if|switch)\b/', $constructor);

            return ! $conditional ? end($values) : ($name === 'timeout' && ! in_array(false, $values, true) ? max($values) : false);
        }
        if ($property && PHP_MAJOR_VERSION >= 8 && $property->isPromoted()) {
            return false;
        }
    }
    $public = $property && $property->isPublic() && ! $property->isStatic();
    $default = $public ? $class->getDefaultProperties()[$name] ?? null : null;
    for ($owner = $class; $owner && (int) app()->version() >= 13; $owner = $owner->getParentClass()) {
        foreach (array_merge([$owner], array_values($owner->getTraits())) as $bearer) {
            foreach ($bearer->getAttributes("Illuminate\\Queue\\Attributes\\$title") as $attribute) {
                $overridden = $default !== null && $property->getDeclaringClass()->isSubclassOf($owner->getName());

                return $overridden ? $default : array_values($attribute->getArguments())[0] ?? false;
            }
        }
    }

    return $default;
}

function stoker_job($name)
{
    if (! class_exists($name) || ! is_subclass_of($name, Illuminate\Contracts\Queue\ShouldQueue::class)) {
        return null;
    }
    $class = new ReflectionClass($name);
    $constructor = stoker_constructor($class);
    if ($class->isAbstract() || ($timeout = stoker_setting($class, 'timeout', $constructor)) === null) {
        return null;
    }
    $job = ['name' => $name, 'timeout' => is_numeric($timeout) ? (int) $timeout : null];
    foreach (['connection', 'queue'] as $setting) {
        $value = stoker_setting($class, $setting, $constructor);
        $value = $value instanceof BackedEnum ? $value->value : $value;
        $job[$setting] = is_string($value) && $value !== '' ? $value : null;
    }

    return $job;
}

// A class that ends PHP as it loads is reported by the shutdown function, and the next boot is told to skip it.
function stoker_jobs(array $skip)
{
    $jobs = [];
    $unloadable = $skip;
    $level = error_reporting(E_ALL & ~E_DEPRECATED);
    foreach (array_diff(array_keys(stoker_candidates()), $skip) as $name) {
        $GLOBALS['stoker_loading'] = $name;
        try {
            $jobs[] = stoker_job($name);
        } catch (Throwable $error) {
            $unloadable[] = $name;
        }
    }
    unset($GLOBALS['stoker_loading']);
    error_reporting($level);

    return ['jobs' => array_values(array_filter($jobs)), 'unloadable' => $unloadable];
}

if (stoker_request()['jobs']) {
    stoker_say(stoker_jobs(stoker_request()['skip']));
}
