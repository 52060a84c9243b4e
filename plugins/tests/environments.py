"""Virtual environments in which packages can be installed and removed within seconds."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]
PLUGINS = sorted(ROOT.glob("plugins/swarmfit-*"))


class Environment:
    """It has this interpreter's libraries through links, but none whose name is in `without`."""

    def __init__(self, folder, without=("swarmfit",)):
        self.folder, self.scripts = folder, folder / "venv" / "bin"
        venv.create(folder / "venv", symlinks=True)
        # Outside the environment, so that pip never replaces one of them.
        (borrowed := folder / "borrowed").mkdir()
        sites = [Path(place) for place in sys.path if place.endswith("-packages")]
        items = {item.name: item for site in reversed(sites) for item in site.iterdir()}
        for name, item in items.items():
            if not any(word in name for word in (*without, "__pycache__")):
                (borrowed / name).symlink_to(item)
        [site] = folder.glob("venv/lib/*/site-packages")
        (site / "borrowed.pth").write_text(f"import site; site.addsitedir({str(borrowed)!r})\n")

    def run(self, program, *arguments, status=0, **variables):
        """What one of its programs printed, on both streams."""
        inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        finished = subprocess.run(
            [self.scripts / program, *map(str, arguments)],
            cwd=self.folder,
            env=inherited | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert finished.returncode == status, finished.stdout
        return finished.stdout

    def swarmfit(self, line, **settings):
        return self.run("swarmfit", *line.split(), **settings)

    def pip(self, *arguments):
        return self.run("python", "-m", "pip", *arguments)
