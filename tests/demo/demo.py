"""`make demo`: provision a throw-away server, run a job on it, and show one refusal."""

import sys

import yaml

from harness import PlayResult, Server

SHOP = {"name": "shop", "path": "/srv/shop/current"}


def heading(text: str) -> None:
    """Announce a step."""
    print(f"\n==> {text}\n", flush=True)


def provision(server: Server, app: dict[str, object]) -> PlayResult:
    """Show the variables, then the run of site.yml with them."""
    variables = {"queue_workers_apps": [app]}
    print(yaml.safe_dump(variables, sort_keys=False), flush=True)
    result = server.play("site.yml", variables)
    print(result.output.strip())
    return result


def main() -> None:
    """Run the demo, and fail if it does not show what it says."""
    heading("Starting a server in Docker and deploying a Laravel app to /srv/shop")
    with Server.start() as server:
        server.deploy("shop")
        print(server.artisan("shop", "--version").stdout.strip())

        heading("Running site.yml with these variables")
        if provision(server, {**SHOP}).rc:
            sys.exit("site.yml failed.")

        heading("supervisorctl status")
        print(server.sh("supervisorctl status").stdout.strip())
        workers = server.processes()

        heading("Dispatching a job that takes one second")
        for entry in server.wait_for_jobs("shop", server.dispatch("shop", seconds=1)):
            verb = "done" if entry.event == "end" else "started"
            print(f"Job {entry.id} {verb}, in process {entry.pid} of user {entry.user}")

        heading("Trying timeout: 90, which the app's retry_after of 90 makes unsafe")
        refusal = provision(server, {**SHOP, "workers": [{"name": "worker", "timeout": 90}]})
        if not refusal.rc or "retry_after" not in refusal.output or refusal.changed or server.processes() != workers:
            sys.exit("The unsafe timeout should have been refused with nothing changed.")

        heading("Refused, as it should be, and the workers were not touched. Removing the server.")


if __name__ == "__main__":
    main()
