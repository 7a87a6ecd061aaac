<?php

namespace Laravel\Horizon;

/** Stand-in. Its presence says that Horizon is installed. */
class Horizon
{
}
