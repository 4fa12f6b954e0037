"""A real model that needs no key: SmolLM2-1.7B through Ollama on loopback, fetched once into the lab's cache.

It is small and weak. It shows that the wiring works and that the promises hold under a bad model, and nothing more.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import urllib3

from lab.cluster.errors import LabError
from lab.cluster.processes import Programs, free_ports
from lab.cluster.programs import Progress, cached, ollama_path, silent

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
NAME = "smollm2"
CONTEXT = 8192

_MODELFILE = '''FROM ./weights
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER temperature 0
'''


@contextmanager
def start_smollm(progress: Progress = silent) -> Iterator[dict[str, str]]:
    """Yields the settings that point Kubehand at it, named as in `core.settings`. It takes every core."""
    program = ollama_path(progress)
    what = f"{REPOSITORY} from Hugging Face (3.4 GB, and 1.8 GB once imported)"
    folder = cached(NAME, (REPOSITORY, _MODELFILE), partial(_import, program), what, progress)
    with _serving(program, folder / "models") as url:
        yield {
            "model": f"ollama:{NAME}",
            "model_url": url,
            "model_tools": "schema",
            "model_context": str(CONTEXT),
            "model_timeout": "600",
            "request_seconds": "840",
        }


def _import(program: Path, _: Sequence[str], folder: Path) -> None:
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise LabError("it takes `pip install huggingface-hub`") from None
    try:
        snapshot_download(REPOSITORY, local_dir=folder / "weights", allow_patterns=["model.safetensors", "*.json"])
    except Exception as error:  # the hub lets through whatever its HTTP client raises
        raise LabError(" ".join(str(error).split())) from error
    (folder / "Modelfile").write_text(_MODELFILE)
    with _serving(program, folder / "models") as url:
        command = [str(program), "create", NAME, "--quantize", "q8_0"]
        environment = {"OLLAMA_HOST": url, "HOME": str(folder)}
        result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise LabError(f"ollama said: {result.stderr.strip()[-300:]}")
    shutil.rmtree(folder / "weights")
    _remove_unused_blobs(folder / "models")


def _remove_unused_blobs(models: Path) -> None:
    """Ollama keeps two unquantised copies, which take 7 GB."""
    used = "".join(file.read_text() for file in (models / "manifests").rglob("*") if file.is_file())
    for blob in (models / "blobs").iterdir():
        if blob.name.replace("-", ":") not in used:
            blob.unlink()


@contextmanager
def _serving(program: Path, models: Path) -> Iterator[str]:
    url = f"http://127.0.0.1:{free_ports(1)[0]}"
    with tempfile.TemporaryDirectory(prefix="kubehand-ollama-") as home:
        programs = Programs(Path(home))
        environment = {"OLLAMA_HOST": url, "OLLAMA_MODELS": str(models), "OLLAMA_NO_CLOUD": "1", "HOME": home}
        try:
            programs.start([program, "serve"], environment)
            programs.wait_until(lambda: _is_up(url), "Ollama to start")
            yield url
        finally:
            programs.stop(timeout=10)  # the model runs in a child of the server, which SIGKILL would leave behind


def _is_up(url: str) -> bool:
    try:
        return urllib3.request("GET", f"{url}/api/version", retries=False, timeout=2).status == 200
    except urllib3.exceptions.HTTPError:
        return False
