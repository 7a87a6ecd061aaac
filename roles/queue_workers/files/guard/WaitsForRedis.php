<?php

namespace Stoker\Guard;

use ErrorException;
use Illuminate\Queue\LuaScripts;
use Predis\CommunicationException;
use Predis\Connection\Resource\Exception\StreamInitException;
use Predis\Response\ServerException;
use RedisClusterException;
use RedisException;
use Throwable;

// For a connection to Redis whose commands outlast an outage. Until a job's code has ended it is as Laravel's own.
trait WaitsForRedis
{
    /** @var bool inside a command or a pipeline, which is tried again only as a whole */
    private $isBusy = false;

    /** @var bool */
    private $hasFailed = false;

    public static function isOutage(Throwable $error): bool
    {
        $refusal = '/^(LOADING|OOM|MISCONF|READONLY|BUSY|MASTERDOWN|NOREPLICAS)\b/';

        return $error instanceof RedisException || $error instanceof RedisClusterException
            || $error instanceof CommunicationException || $error instanceof StreamInitException
            || ($error instanceof ServerException && preg_match($refusal, $error->getMessage()))
            || ($error instanceof ErrorException && preg_match('/errno=|by peer|getaddr|SSL/', $error->getMessage()));
    }

    /**
     * @param string $method
     * @param mixed[] $parameters
     * @return mixed
     */
    public function command($method, array $parameters = [])
    {
        if (! $this->hasFailed && ! Attempt::ending()) {
            return parent::command($method, $parameters);
        }

        return $this->outlast(function () use ($method, $parameters) {
            return parent::command($method, $parameters);
        });
    }

    /**
     * @param string $script
     * @param int $numberOfKeys
     * @param mixed ...$arguments
     * @return mixed
     */
    public function eval($script, $numberOfKeys, ...$arguments)
    {
        if ($this->isBusy || ! Attempt::ending()) {
            return parent::eval($script, $numberOfKeys, ...$arguments);
        }
        if ($script === LuaScripts::release() && $numberOfKeys === 2) {
            array_splice($arguments, 2, 0, [substr($arguments[1], 0, -strlen(':reserved'))]);

            return parent::eval(RedisReservation::BEFORE_RELEASE . $script, 3, ...$arguments);
        }

        return $script === LuaScripts::push()
            ? $this->pushOnce($script, $numberOfKeys, $arguments)
            : parent::eval($script, $numberOfKeys, ...$arguments);
    }

    abstract protected function connectAgain(): void;

    /**
     * A push whose answer is lost may still have been carried out, so it leaves a key by which a second one knows.
     *
     * @param mixed[] $arguments
     * @return mixed
     */
    private function pushOnce(string $script, int $keys, array $arguments)
    {
        $attempt = Attempt::current();
        $name = $attempt->nameOfPush();
        [$receipt, $retries] = ["pushed:$arguments[0]:" . ($name ?? bin2hex(random_bytes(8))), Outage::$retries];
        array_splice($arguments, $keys, 0, [$receipt]);
        $once = "if not redis.call('set', KEYS[#KEYS], 1, 'NX', 'EX', 86400) then return end\n";
        $result = parent::eval($once . $script, $keys + 1, ...$arguments);
        $name && $attempt->noteDone(Attempt::CHAIN);
        try {
            Outage::$retries === $retries && parent::command('del', [$receipt]);
        } catch (Throwable $error) {
            $this->hasFailed = true; // The key expires.
        }

        return $result;
    }

    /** @return mixed */
    private function outlast(callable $call)
    {
        return $this->isBusy ? $call() : Outage::outlast(function () use ($call) {
            $this->isBusy = true;
            try {
                $this->hasFailed && $this->connectAgain();
                $this->hasFailed = false;

                return $call();
            } catch (Throwable $error) {
                $this->hasFailed = self::isOutage($error);

                throw $error;
            } finally {
                $this->isBusy = false;
            }
        }, [self::class, 'isOutage']);
    }
}
