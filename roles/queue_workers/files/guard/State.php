<?php

namespace Stoker\Guard;

// What a worker is doing. WorkerState in model/record.py describes each.
final class State
{
    public const BOOTING = 'booting';
    public const POLLING = 'polling';
    public const SLEEPING = 'sleeping';
    public const IN_JOB = 'job';
    public const TIMED_OUT = 'timed-out';
    public const FINISHING = 'finishing';
    public const WAITING = 'waiting';
    public const TERMINATING = 'terminating';
    public const EXITED = 'exited';

    public const AT_WORK = [self::IN_JOB, self::TIMED_OUT, self::FINISHING, self::WAITING, self::TERMINATING];
}
