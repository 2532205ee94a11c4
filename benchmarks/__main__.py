"""Every benchmark of the sampler, one after another: `python -m benchmarks [--data FOLDER]`."""

import subprocess
import sys

for name in ("whole_job", "speed", "equal_quality", "scale", "sharding", "commands", "paper"):
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *sys.argv[1:]], check=True)
