"""The test servers' images. Needs only the standard library, so it can run while the tools are being installed."""

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

RECIPE = Path(__file__).resolve().parents[1] / "host" / "image"


@dataclass(frozen=True)
class Image:
    """A Debian suite or an Ubuntu image, and the major version of its Laravel."""

    name: str
    laravel: int
    composer: bool = False

    @property
    def tag(self) -> str:
        """Changes with the recipe, so that an image is reused exactly as long as it is current."""
        digest = hashlib.sha256(repr(self).encode())
        for path in sorted(RECIPE.iterdir()):
            digest.update(path.name.encode() + path.read_bytes())
        return f"stoker-test/{self.name.replace(':', '-')}:{digest.hexdigest()[:12]}"


IMAGES = {
    image.name: image
    for image in (
        Image("forky", 13),
        Image("trixie", 10),
        Image("bookworm", 8),
        Image("ubuntu:22.04", 10, composer=True),  # PHP 8.1 runs nothing newer.
        Image("ubuntu:24.04", 13, composer=True),
        Image("ubuntu:26.04", 13, composer=True),
    )
}


def select(name: str | None = None) -> Image:
    """The image called `name` (forky if none), unless STOKER_IMAGE puts every server on another."""
    name = os.environ.get("STOKER_IMAGE") or name or "forky"
    if name not in IMAGES:
        raise ValueError(f"Unknown image {name!r}. Choose from: {', '.join(IMAGES)}")
    return IMAGES[name]


@functools.cache
def build(image: Image) -> str:
    """Build the image if it is missing, and return its tag."""
    lock_path = Path(tempfile.gettempdir()) / f"stoker-image-{os.getuid()}-{image.name}.lock"
    with lock_path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _exists(image.tag):
            print(f"Building {image.tag} (once).", flush=True)
            started = time.monotonic()
            arguments = [f"--build-arg=BASE={_base(image)}"]
            if image.composer:
                arguments.append(f"--build-arg=COMPOSER_LARAVEL={image.laravel}")
            _run("docker", "build", "--force-rm", "--network=host", f"--tag={image.tag}", *arguments, str(RECIPE))
            print(f"Built {image.tag} in {time.monotonic() - started:.0f} s.", flush=True)
    return image.tag


def _base(image: Image) -> str:
    """Bootstrap Debian from the machine's own mirror where that is possible, which needs no image registry."""
    if image.composer:
        return image.name
    mirror = _debian_mirror() if os.getuid() == 0 and shutil.which("mmdebstrap") else None
    if not mirror:
        return f"debian:{image.name}"
    tag = f"stoker-test/base:{image.name}"
    if not _exists(tag):
        settings = _run("apt-config", "dump", "--no-empty").splitlines()
        inherited = ("Acquire::Check-", "Acquire::http::Proxy ", "Acquire::https::Proxy ")
        options = [f"--aptopt={line}" for line in settings if line.startswith(inherited)]
        with tempfile.TemporaryDirectory() as folder:
            archive = f"{folder}/base.tar"
            _run("mmdebstrap", "--variant=apt", "--dpkgopt=force-unsafe-io", *options, image.name, archive, mirror)
            _run("docker", "import", archive, tag)
    return tag


def _debian_mirror() -> str | None:
    """The first of the machine's apt sources that serves a Debian release itself."""
    codename = _run("sh", "-c", '. /etc/os-release && [ "$ID" = debian ] && echo "$VERSION_CODENAME" || true').strip()
    targets = _run("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
    sources = [line.split() for line in targets.splitlines()]
    official = _run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    return next(iter(official + [uri for release, uri in sources if release == codename]), None)


def _exists(tag: str) -> bool:
    return bool(_run("docker", "images", "--quiet", tag).strip())


def _run(*command: str) -> str:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{result.stdout[-4000:]}{result.stderr[-4000:]}")
    return result.stdout


if __name__ == "__main__":
    with ThreadPoolExecutor() as pool:
        list(pool.map(build, {select(name) for name in sys.argv[1:]}))
