<?php

namespace Stoker\Guard;

use ReflectionClass;

// The ways in which the guard reaches into Laravel's objects.
final class Objects
{
    /** @return mixed a protected property */
    public static function get(object $object, string $property)
    {
        return (function () use ($property) {
            return $this->$property;
        })->call($object);
    }

    /** @param mixed $value */
    public static function set(object $object, string $property, $value): void
    {
        (function () use ($property, $value): void {
            $this->$property = $value;
        })->call($object);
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
     * @param array<string, int> $parameters how many each method has
     */
    public static function canExtend(string $class, array $parameters): bool
    {
        $parent = new ReflectionClass($class);
        foreach ($parameters as $name => $count) {
            $method = $parent->hasMethod($name) ? $parent->getMethod($name) : null;
            if (! $method || $method->getNumberOfParameters() !== $count || $method->hasReturnType()) {
                return false;
            }
        }

        return ! $parent->isFinal();
    }
}
