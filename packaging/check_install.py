"""Installs Stoker into a fresh environment outside the checkout, and uses it there.

SOURCE is a wheel, or an address such as git+file:///path/to/stoker. The job runs in the Python
that runs this, which must have PyTorch.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SYSROOT = ROOT / "build" / "wheel" / "tools" / "x86_64-conda-linux-gnu" / "sysroot"
GLIBC = ("linux-vdso", "ld-linux", "libc.", "libm.", "libdl.", "libpthread.", "librt.", "libz.")

LOAD = f"""
import stoker
shrink = {{"image": stoker.Resize((8, 8))}}
loader = stoker.Loader("photos.pack", 2, framework="numpy", transforms=shrink)
assert [batch["image"].shape for batch in loader] == [(2, 3, 8, 8)] * 2
assert len(stoker.Dataset({str(ROOT / "tests/data/version-1.pack")!r}, framework="numpy")) > 0
"""


def check_portability(run, executable):
    (module,) = executable.parents[1].glob("lib/*/site-packages/stoker/_native*.so")
    for line in (run("ldd", executable) + run("ldd", module)).splitlines():
        assert "stoker.libs" in line or any(name in line for name in GLIBC), line
    (loader,) = SYSROOT.glob("lib64/ld-2.28.so")
    old = [loader, "--library-path", f"{SYSROOT}/lib64:{SYSROOT.parents[1]}/lib", executable]
    assert "slow-item" in run(*old, "report", "--json", "run")
    run(*old, "data", "verify", "photos.pack")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    source = parser.parse_args().source
    with tempfile.TemporaryDirectory() as folder:

        def run(*command):
            return subprocess.check_output(command, cwd=folder, text=True)

        tools = Path(folder, "env", "bin")
        run(sys.executable, "-m", "venv", "env")
        is_wheel = source.endswith(".whl")
        run(tools / "pip", "install", "--quiet", Path(source).resolve() if is_wheel else source)
        demo = [sys.executable, ROOT / "examples" / "train_photos.py", "--steps", "30"]
        run(tools / "stoker", "run", "--out", "run", "--", *demo)
        assert json.loads(Path(folder, "run/report.json").read_text())["findings"][0]["where"]
        draw = "from PIL import Image\nfor n in '1.png 2.png 3.jpg 4.jpg'.split():\n"
        Path(folder, "photos").mkdir()
        run(sys.executable, "-c", draw + "    Image.new('RGB', (20, 30)).save('photos/' + n)")
        run(tools / "stoker", "data", "pack", "photos", "-o", "photos.pack")
        run(tools / "python", "-c", LOAD)
        if is_wheel:
            check_portability(run, tools / "stoker")
    print(f"{source} works")


if __name__ == "__main__":
    main()
