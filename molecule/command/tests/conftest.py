import pytest

from harness.command import Command
from harness.receiver import Receiver


@pytest.fixture(scope="session", autouse=True)
def receiver(server):
    return Receiver(server).start()


@pytest.fixture
def root(server):
    return Command(server)


@pytest.fixture
def operator(server):
    return Command(server, "deploy")


@pytest.fixture
def owner(server):
    return Command(server, "shop")
