import subprocess
import sys


def test_the_command_line_starts_without_its_heavy_libraries():
    script = "import sys, bot.cli.main; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "click" in loaded
    assert not {"pydantic", "redis", "kubernetes"} & set(loaded)
