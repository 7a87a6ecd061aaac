"""Gives every scenario the harness's fixtures."""

from harness.fixtures import host, new_server, scenario, server, variables

__all__ = ["host", "new_server", "scenario", "server", "variables"]
