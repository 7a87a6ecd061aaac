"""One Docker container with no network, reachable by `docker exec` and by SSH."""

import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import images, shell
from harness.shell import Output
from harness.waiting import wait_for

LOGIN = "deploy"
LABEL = "stoker-test"
SYSTEMD_OPTIONS = (
    "--cgroupns=private",
    "--cap-add=SYS_ADMIN",
    "--security-opt=apparmor=unconfined",  # Docker's profile forbids the mounts that systemd makes.
    "--tmpfs=/run",
    "--tmpfs=/run/lock",
)


def docker(*arguments: str, stdin: bytes = b"", check: bool = True) -> Output:
    """Run the Docker client."""
    done = subprocess.run(["docker", *arguments], input=stdin, capture_output=True, check=False)
    output = Output(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))
    if check and output.rc:
        raise RuntimeError(f"docker {shlex.join(arguments)} exited with {output.rc}:\n{output.stdout}{output.stderr}")
    return output


@dataclass(frozen=True)
class Container:
    """The container called `name`, which may have been started by another process."""

    name: str
    image: images.Image
    hostname: str = "server"
    systemd: bool = True
    docker_options: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        """On the controller: the SSH key and socket, and the files of Ansible runs."""
        return Path(tempfile.gettempdir()) / self.name

    @property
    def connection(self) -> dict[str, object]:
        """Inventory variables that reach the container by SSH, as a login that needs sudo."""
        options = {
            "ProxyCommand": f"docker exec -i {self.name} /opt/test-host/sshd.sh",
            "ControlMaster": "auto",
            "ControlPersist": "120s",
            "ControlPath": self.folder / "ssh",
            "StrictHostKeyChecking": "no",
            "UserKnownHostsFile": "/dev/null",
            "IdentitiesOnly": "yes",
            "LogLevel": "ERROR",
        }
        arguments = [word for key, value in options.items() for word in ("-o", f"{key}={value}")]
        return {
            "ansible_host": self.name,
            "ansible_user": LOGIN,
            "ansible_ssh_private_key_file": str(self.folder / "key"),
            "ansible_ssh_args": shlex.join(["-F", "/dev/null", *arguments]),
            "ansible_pipelining": True,
            "ansible_timeout": 60,  # for a login and for sudo, on a loaded machine
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    def create(self) -> None:
        """Start the container and wait until it has booted."""
        tag = images.build(self.image)
        options = [f"--name={self.name}", f"--hostname={self.hostname}", f"--label={LABEL}", *self.docker_options]
        if self.systemd:
            options += [*SYSTEMD_OPTIONS, tag]
        else:
            options += ["--init", "--stop-signal=TERM", tag, "sleep", "infinity"]
        docker("run", "--detach", "--pull=never", "--network=none", *options)
        self._finish_boot()
        self.folder.mkdir(mode=0o700)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / "key"], check=True)
        authorize = f"for home in /root ~{LOGIN}; do install -D -m 644 /run/key $home/.ssh/authorized_keys; done"
        self.sh(f"cat > /run/key; {authorize}", stdin=(self.folder / "key.pub").read_bytes())

    def remove(self) -> None:
        """Remove the container, if it exists, without a shutdown."""
        docker("rm", "--force", self.name, check=False)
        shell.close(self.name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def reboot(self, timeout: int = 600) -> None:
        """Shut down, which may take `timeout` seconds, and boot."""
        self.disconnect()
        docker("stop", "-t", str(timeout), self.name)
        shell.close(self.name)
        docker("start", self.name)
        self._finish_boot()

    def disconnect(self) -> None:
        """Close the shared SSH connection, cutting off whatever uses it."""
        command = ["ssh", "-F", "/dev/null", "-S", str(self.folder / "ssh"), "-O", "exit", self.name]
        subprocess.run(command, capture_output=True, check=False)

    def sh(self, command: str, user: str = "root", check: bool = True, stdin: bytes = b"") -> Output:
        """Run a bash script. With `check`, its first failing command raises."""
        output = shell.run(self.name, ["bash", "-ec" if check else "-c", command], user, stdin)
        if check and output.rc:
            raise RuntimeError(f"`{command}` exited with {output.rc} on {self.name}:\n{output.stdout}{output.stderr}")
        return output

    def read(self, path: str) -> str:
        """The text of a file."""
        return self.sh(f"cat {shlex.quote(path)}").stdout

    def write(self, path: str, content: str | bytes, user: str = "root", mode: str = "644") -> None:
        """Write a file as `user`, making its folders."""
        data = content.encode() if isinstance(content, str) else content
        quoted = shlex.quote(path)
        self.sh(f'mkdir -p "$(dirname {quoted})"; cat > {quoted}; chmod {mode} {quoted}', user=user, stdin=data)

    def exists(self, path: str) -> bool:
        """Whether there is a file, folder or link, even a broken one."""
        return self.sh(f"stat {shlex.quote(path)}", check=False).rc == 0

    def _finish_boot(self) -> None:
        if not self.systemd:
            self.sh("$(cat /opt/test-host/store) --daemonize yes --bind 127.0.0.1 --dir /tmp")
            return
        wait_for(self._booted, timeout=120, what="systemd to boot")

    def _booted(self) -> bool:
        if docker("inspect", "--format={{.State.Running}}", self.name).stdout.strip() != "true":
            log = docker("logs", self.name)
            raise RuntimeError(f"{self.name} stopped while it booted:\n{log.stdout}{log.stderr}")
        return self.sh("systemctl is-system-running", check=False).stdout.strip() in {"running", "degraded"}
