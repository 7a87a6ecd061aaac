<?php

namespace Stoker\Guard;

use RuntimeException;

// A connection on which Redis tells of each change to a key that was read. Neither of Laravel's clients can wait for
// that, and no signal would end their wait. It needs Redis 6.
final class RedisSocket
{
    private const TIMEOUT = 3;

    /** @var resource */
    public $stream;

    /** @var bool */
    private $wasTold = false;

    /** @param array<string, mixed> $server its address, TLS options, credentials and database */
    public function __construct(array $server)
    {
        $context = stream_context_create(['ssl' => $server['tls'], 'socket' => ['tcp_nodelay' => true]]);
        $flags = STREAM_CLIENT_CONNECT;
        $stream = @stream_socket_client($server['address'], $code, $text, self::TIMEOUT, $flags, $context);
        if (! $stream) {
            throw new RuntimeException('Redis takes no connection');
        }
        stream_set_timeout($this->stream = $stream, self::TIMEOUT);
        $login = $server['password'] === '' ? [] : ['AUTH', $server['username'] ?: 'default', $server['password']];
        $select = $server['database'] ? [['SELECT', $server['database']]] : [];
        $this->ask(array_merge([array_merge(['HELLO', 3], $login)], $select, [['CLIENT', 'TRACKING', 'ON']]));
    }

    /**
     * @param array<int, array<int, string|int>> $commands
     * @return mixed[] an answer to each
     */
    public function ask(array $commands): array
    {
        [$text, $answers, $this->wasTold] = ['', [], false];
        foreach ($commands as $words) {
            $text .= '*' . count($words) . "\r\n";
            foreach ($words as $word) {
                $text .= '$' . strlen((string) $word) . "\r\n$word\r\n";
            }
        }
        @fwrite($this->stream, $text);
        while (count($answers) < count($commands)) {
            [$type, $value] = $this->read();
            if ($type === '-' || $type === '!') { // The text may repeat a password.
                throw new RuntimeException('Redis refuses ' . $commands[count($answers)][0]);
            }
            // A change that is told before the first answer is in the answers.
            $type === '>' ? $this->wasTold = (bool) $answers : $answers[] = $value;
        }

        return $answers;
    }

    // Whether a key may have changed since the last question. A connection that was closed also has news.
    public function hasNews(): bool
    {
        [$read, $none] = [[$this->stream], null];

        return $this->wasTold || @stream_select($read, $none, $none, 0);
    }

    /** @return array{string, mixed} the type and the value of one message of RESP3 */
    private function read(): array
    {
        $line = (string) @fgets($this->stream);
        if (substr($line, -2) !== "\r\n") {
            throw new RuntimeException('Redis does not answer');
        }
        [$type, $value] = [$line[0], substr($line, 1, -2)];
        if (strpos('$=!', $type) !== false && $value >= 0) {
            $value = substr((string) @stream_get_contents($this->stream, (int) $value + 2), 0, -2);
        } elseif (strpos('*>~%', $type) !== false) {
            [$count, $value] = [(int) $value * ($type === '%' ? 2 : 1), []];
            while (count($value) < $count) {
                $value[] = $this->read()[1];
            }
        }

        return [$type, $value];
    }
}
