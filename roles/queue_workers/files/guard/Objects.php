<?php

namespace Stoker\Guard;

use Closure;
use ReflectionClass;

// The ways in which the guard reaches into Laravel's objects.
final class Objects
{
    /** @var array<string, Closure[]> a reader and a writer for each class, as making them is slow */
    private static $accessors = [];

    /** @return mixed a protected property */
    public static function get(object $object, string $property)
    {
        return (self::$accessors[get_class($object)] ?? self::accessors($object))[0]($object, $property);
    }

    /** @param mixed $value */
    public static function set(object $object, string $property, $value): void
    {
        (self::$accessors[get_class($object)] ?? self::accessors($object))[1]($object, $property, $value);
    }

    // A copy of an object as one of a subclass.
    public static function copyAs(object $object, string $subclass): object
    {
        $copy = (new ReflectionClass($subclass))->newInstanceWithoutConstructor();
        (function () use ($object): void {
            foreach (get_object_vars($object) as $property => $value) {
                $this->$property = $value;
            }
        })->call($copy);

        return $copy;
    }

    /**
     * Whether a class has the methods that a subclass of ours overrides. Loading one that does not fit would end PHP.
     *
     * @param array<string, int|null> $parameters how many each method has; null: any number
     */
    public static function canExtend(string $class, array $parameters): bool
    {
        $parent = new ReflectionClass($class);
        foreach ($parameters as $name => $count) {
            $method = $parent->hasMethod($name) ? $parent->getMethod($name) : null;
            if (! $method || $method->hasReturnType() || ($count && $method->getNumberOfParameters() !== $count)) {
                return false;
            }
        }

        return ! $parent->isFinal();
    }

    /** @return Closure[] */
    private static function accessors(object $object): array
    {
        $read = static function (object $object, string $property) {
            return $object->$property;
        };
        $write = static function (object $object, string $property, $value): void {
            $object->$property = $value;
        };

        return self::$accessors[get_class($object)] = [$read->bindTo(null, $object), $write->bindTo(null, $object)];
    }
}
