"""What inspection adds to a run."""

import io
import statistics
import tarfile

from harness import Server

CLASS = """<?php

namespace App\\Domain{folder};

use Illuminate\\Bus\\Queueable;
use Illuminate\\Contracts\\Queue\\ShouldQueue;
use Illuminate\\Database\\Eloquent\\Model;
use Illuminate\\Foundation\\Bus\\Dispatchable;
use Illuminate\\Queue\\{{InteractsWithQueue, SerializesModels}};

class Thing{number} {head}
{methods}}}
"""
ORDINARY = "extends Model\n{\n    protected $guarded = [];\n"
JOB = """implements ShouldQueue
{
    use Dispatchable, InteractsWithQueue, Queueable, SerializesModels;

    public $timeout = 30;

    public function __construct(public int $id)
    {
        $this->onQueue('default');
    }
"""
METHOD = """
    /** Adds up the rows that are due, and leaves out those that were paid. */
    public function total{number}(array $rows): int
    {{
        return collect($rows)->reject(fn ($row) => $row['paid'])->sum('amount') * {number};
    }}
"""

# Label -> classes of about 3 KB each, how many of them are jobs, and the target in seconds.
APPS = {
    "a stock app": (0, 0, 0.3),
    "5,000 classes, 250 of them jobs": (5000, 250, 2.0),
    "5,000 classes, all jobs": (5000, 5000, 2.0),
}


def classes(count: int, jobs: int) -> bytes:
    """An archive of classes for the app folder, a hundred to a folder."""
    methods = "".join(METHOD.format(number=number) for number in range(12))
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for number in range(count):
            head = JOB if number < jobs else ORDINARY
            source = CLASS.format(folder=number // 100, number=number, head=head, methods=methods).encode()
            member = tarfile.TarInfo(f"Domain{number // 100}/Thing{number}.php")
            member.size = len(source)
            tar.addfile(member, io.BytesIO(source))
    return archive.getvalue()


def added_seconds(server: Server, app: str, rounds: int) -> float:
    """The median by which `site --check` takes longer with inspection than without, in runs side by side."""

    def seconds(inspect: bool) -> float:
        variables = {
            "queue_workers_apps": [{"name": app, "path": f"/srv/{app}/current"}],
            "queue_workers_inspect": inspect,
            "queue_workers_strict": True,  # A class that was not read would end the measurement.
        }
        return server.play("site.yml", variables, "--check").ok().seconds

    seconds(True)  # Opens the SSH connection that all runs share.
    return statistics.median(seconds(True) - seconds(False) for _ in range(rounds))


def measure_inspection(rounds: int = 5) -> list[tuple[str, float, float]]:
    """For each of APPS: its label, the seconds that inspection adds, and the target."""
    rows = []
    with Server.start() as server:
        for index, (label, (count, jobs, target)) in enumerate(APPS.items()):
            release = server.deploy(f"app{index}")
            server.sh(f"tar -xC {release}/app", stdin=classes(count, jobs))
            rows.append((label, added_seconds(server, f"app{index}", rounds), target))
    return rows
