"""The folder that holds the programs and the generated data between runs."""

import gzip
import hashlib
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from job import Shape

REPOSITORY = Path(__file__).resolve().parents[2]
PACKAGES = {
    "coordinator": "./cmd/coordinator",
    "worker": "./cmd/worker",
    "gen": "./loadtests/cmd/gen",
    "s3bench": "./loadtests/cmd/s3bench",
    "nats-server": "github.com/nats-io/nats-server/v2",
}


@dataclass(frozen=True)
class Dataset:
    shape: Shape
    rows: int
    files: int = 1
    extension: str = "csv"


class Workspace:
    def __init__(self, root: Path, prebuilt: Path | None, seed: int) -> None:
        self.root = root.resolve()
        self.root.mkdir(parents=True, exist_ok=True)
        self._seed = seed
        self._programs: dict[str, Path] = {}
        if prebuilt:
            self._programs = {name: prebuilt.resolve() / name for name in ("coordinator", "worker")}

    def program(self, name: str) -> str:
        """Returns a program's path, building it on first use."""
        if name not in self._programs:
            path = self.root / "bin" / name
            environment = os.environ | {"CGO_ENABLED": "0"}
            subprocess.run(["go", "build", "-o", path, PACKAGES[name]], cwd=REPOSITORY, env=environment, check=True)
            self._programs[name] = path
        return str(self._programs[name])

    def shapes(self) -> dict[str, Shape]:
        return {
            shape["name"]: Shape(
                name=shape["name"],
                rows=shape["rows"],
                columns={column["name"]: column["type"] for column in shape["columns"]},
                sort_columns=shape["sort_columns"],
                empty_fields=shape["empty_fields"],
                quoted_newlines=shape["quoted_newlines"],
            )
            for shape in json.loads(subprocess.check_output([self.program("gen"), "-list"]))
        }

    def source(self, data: Dataset) -> Path:
        """Returns the folder of a dataset's files, generating them on first use."""
        name = f"{data.shape.name}-{data.rows}rows-{data.files}files-{data.extension.replace('.', '-')}-seed{self._seed}-{_generator_version()}"
        folder = self.root / "data" / name
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            flags = {"shape": data.shape.name, "rows": data.rows, "files": data.files, "seed": self._seed, "out": partial}
            flags |= {"jsonl": data.extension == "jsonl"}
            subprocess.run([self.program("gen"), *(f"-{key}={value}" for key, value in flags.items())], check=True)
            if data.extension.endswith(".gz"):
                _compress(partial)
            partial.rename(folder)
            os.sync()  # or the first engine would compete with the write-back
        return folder


def _compress(folder: Path) -> None:
    """Replaces each file as the gzip tool would."""
    for path in list(folder.iterdir()):
        with path.open("rb") as plain, gzip.open(f"{path}.gz", "wb", compresslevel=6) as compressed:
            shutil.copyfileobj(plain, compressed, 1 << 20)
        path.unlink()


def _generator_version() -> str:
    sources = sorted(path for path in (REPOSITORY / "loadtests/datagen").glob("*.go") if not path.stem.endswith("_test"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
