"""A job that runs until the test lets it end, so that no test depends on how fast the machine is."""

from harness.server import Server


class Gate:
    """Dispatches the job, and waits for its start."""

    def __init__(self, server: Server, app: str, **route: object) -> None:
        self._server, self._app = server, app
        [self.job] = server.dispatch(app, seconds=-1, **route)
        server.wait_for_jobs(app, [self.job], "start")

    def open(self) -> None:
        """Let the job end."""
        self._server.sh(f"touch /srv/{self._app}/shared/storage/open-{self.job}")

    def events(self) -> list[str]:
        """What the job has recorded."""
        return self._server.ledger(self._app).events(self.job)
