"""A release of the fixture app, as an archive and the script that installs it; and one of the collection."""

import io
import os
import subprocess
import tarfile
from collections.abc import Mapping
from pathlib import Path

from harness.images import Image
from harness.paths import HOST, ROOT

APP_KEY = "base64:" + "A" * 43 + "="

# Reads the archive from standard input and prints the release's path.
INSTALL = """
id "$user" > /dev/null 2>&1 || useradd --create-home --shell /bin/bash "$user"
mkdir -p "$root/releases" "$root"/shared/storage/{app,logs,framework/{cache/data,sessions,views}}
last=$(ls "$root/releases" | sort -n | tail -1)
release=$root/releases/$((last + 1))
cp -a "/opt/laravel/$vendor" "$release"
cd "$release"
tar -x
if [ -e .env ]; then mv .env ../../shared/.env; fi
ln -s ../../shared/.env ../../shared/storage .
touch storage/database.sqlite storage/ledger.jsonl
chown -R "$user:" .
chown "$user:" "$root" "$root/releases"
if [ -z "$last" ]; then
    chown -R "$user:" "$root/shared"
    runuser -u "$user" -- php artisan migrate --force >&2
else
    chown "$user:" "$root/shared/.env"
    runuser -u "$user" -- php artisan package:discover >&2
fi
echo "$release"
"""


def real_horizon() -> Path | None:
    """The folder that STOKER_HORIZON_APP names."""
    name = os.environ.get("STOKER_HORIZON_APP")
    if name and not (Path(name) / "vendor/laravel/horizon").is_dir():
        raise ValueError(f"STOKER_HORIZON_APP: {name} has no vendor/laravel/horizon")
    return Path(name) if name else None


def old_collection(commit: str, folder: Path) -> Path:
    """Ansible looks for a collection beside the playbook first, so these playbooks run nothing of the present one."""
    packed = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=False)
    assert not packed.returncode, f"This needs commit {commit}. In a shallow clone, run `git fetch --unshallow`."
    subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
    return folder


def dotenv(name: str, env: Mapping[str, object], horizon: bool) -> str:
    """The .env file of a production app, with `env` on top."""
    queue = "redis" if horizon else "database"
    values = {"APP_NAME": name, "APP_ENV": "production", "APP_KEY": APP_KEY, "QUEUE_CONNECTION": queue, **env}
    return "".join(f"{key}='{value}'\n" for key, value in values.items())


def archive(image: Image, horizon: bool, env_file: str | None) -> bytes:
    """The app, with Horizon laid over it if wanted."""
    layers = [(HOST / "app", ".")]
    if horizon:
        layers.append((HOST / "horizon-config", "."))
        if real := real_horizon():
            layers.append((real, "."))
        elif not image.composer:
            layers.append((HOST / "horizon-stand-in", "./vendor/laravel/horizon"))

    def wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        local = member.name in {"./.env", "./.git", "./storage"} or member.name.startswith("./bootstrap/cache/")
        member.mode = 0o755 if member.mode & 0o100 else 0o644
        return None if local else member

    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for folder, destination in layers:
            tar.add(folder.resolve(), destination, filter=wanted)
        if env_file is not None:
            member = tarfile.TarInfo(".env")
            member.size, member.mode = len(env_file.encode()), 0o640
            tar.addfile(member, io.BytesIO(env_file.encode()))
    return buffer.getvalue()
