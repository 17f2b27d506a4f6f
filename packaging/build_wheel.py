"""Builds a wheel that needs only glibc 2.28, for the Python that runs this, into dist/.

It needs Debian 12 with Stoker's -dev packages, and micromamba.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "wheel"
TOOLS, STATIC, SOURCES = WORK / "tools", WORK / "static", WORK / "sources"

TOOLCHAIN = ["gxx_linux-64=13", "sysroot_linux-64=2.28"]
SHARED = "elfutils libdeflate libhwloc libjpeg-turbo libsndfile".split()
SHARED += "libsqlite libutf8proc libwebp-base lz4-c zlib zstd".split()
FROM_SOURCE = "fmtlib highway libspng re2 simdjson xxhash".split()
HEADERS = {
    "libboost1.74-dev": ["boost"],  # libboost-math-dev installs it, and has no headers or licence.
    "libcli11-dev": ["CLI"],
    "libeigen3-dev": ["eigen3"],
    "libfmt-dev": ["fmt"],
    "libhwy-dev": ["hwy"],
    "libprotozero-dev": ["protozero"],
    "libre2-dev": ["re2"],
    "libsimdjson-dev": ["simdjson.h"],
    "libspng-dev": ["spng.h"],
    "libtomlplusplus-dev": ["toml++"],
    "libxxhash-dev": ["xxhash.h", "xxh_x86dispatch.h"],
    "linux-libc-dev": ["linux", "asm-generic", "x86_64-linux-gnu/asm"],  # For Landlock.
    "nlohmann-json3-dev": ["nlohmann"],
    "rapidjson-dev": ["rapidjson"],
}
COMPILERS = {
    "CC": f"{TOOLS}/bin/x86_64-conda-linux-gnu-gcc",
    "CXX": f"{TOOLS}/bin/x86_64-conda-linux-gnu-g++",
    "CXXFLAGS": f"-isystem {STATIC}/include",
    "CFLAGS": f"-isystem {TOOLS}/include",
    "LDFLAGS": f"-static-libstdc++ -static-libgcc -s -L{TOOLS}/lib -Wl,-rpath-link,{TOOLS}/lib",
    "CMAKE_BUILD_PARALLEL_LEVEL": str(len(os.sched_getaffinity(0))),
}


def run(*command, cwd=ROOT, **variables):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, **variables}
    subprocess.run([*map(str, command)], cwd=cwd, env=environment, check=True)


def install_toolchain():
    if not Path(COMPILERS["CXX"]).exists():
        create = ["micromamba", "create", "--quiet", "--yes", "--prefix", TOOLS]
        run(*create, "--override-channels", "-c", "conda-forge", *TOOLCHAIN, *SHARED)


def fetch_sources():
    """From wherever the machine gets its packages, and without changing its settings."""
    apt = WORK / "apt"
    for folder in (apt / "lists" / "partial", apt / "parts", SOURCES):
        folder.mkdir(parents=True, exist_ok=True)
    for own in [*Path("/etc/apt").glob("sources.list"), *Path("/etc/apt/sources.list.d").iterdir()]:
        text = re.sub(r"(?m)^(Types: )?deb\b(?!-)", r"\1deb-src", own.read_text())
        (apt / "parts" / own.name).write_text(text)
    places = {"Etc::SourceList": "/dev/null", "Etc::SourceParts": apt / "parts", "Cache": apt}
    places["State::Lists"] = apt / "lists"
    options = [f"-oDir::{name}={place}" for name, place in places.items()]
    run("apt-get", "-qq", *options, "update")
    run("apt-get", "-qq", *options, "source", *FROM_SOURCE, cwd=SOURCES)


def build_static_libraries():
    if (STATIC / "lib").exists():
        return
    fetch_sources()
    (STATIC / "include").mkdir(parents=True, exist_ok=True)
    for names in HEADERS.values():
        run("cp", "-r", *(f"/usr/include/{name}" for name in names), STATIC / "include")
    # Debian's Python keeps a header there, beside glibc's, which must not be seen.
    for python in Path("/usr/include/x86_64-linux-gnu").glob("python*"):
        shutil.copytree(python, STATIC / "include" / "x86_64-linux-gnu" / python.name)
    build, recipe = WORK / "static-build", ROOT / "packaging" / "static-libraries"
    run(
        "cmake",
        "-GNinja",
        "-S",
        recipe,
        "-B",
        build,
        f"-DSOURCES={SOURCES}",
        "--install-prefix",
        STATIC,
        **COMPILERS,
    )
    run("cmake", "--build", build, "--target", "install")


def build_portable_wheel():
    for folder in ("plain", "repaired", "unpacked"):
        shutil.rmtree(WORK / folder, ignore_errors=True)
    options = [f"-Cbuild-dir={WORK}/{sys.implementation.cache_tag}"]
    options.append(f"-Ccmake.define.CMAKE_PREFIX_PATH={STATIC};{TOOLS}")
    options.append("-Ccmake.define.CMAKE_CXX_STANDARD_LIBRARIES=-liconv")
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-build-isolation", "--no-deps"]
    run(*pip, *options, "--wheel-dir", WORK / "plain", ".", **COMPILERS)
    (plain,) = (WORK / "plain").iterdir()
    repair = [sys.executable, "-m", "auditwheel", "repair", "--plat", "manylinux_2_28_x86_64"]
    run(*repair, "--wheel-dir", WORK / "repaired", plain, AUDITWHEEL_LD_LIBRARY_PATH=f"{TOOLS}/lib")
    run(
        sys.executable,
        "-m",
        "wheel",
        "unpack",
        *(WORK / "repaired").iterdir(),
        "-d",
        WORK / "unpacked",
    )
    return next((WORK / "unpacked").iterdir())


def restore_executable(wheel):
    """auditwheel puts a Python script in its place, and a job would inherit Python's signals."""
    (script,) = wheel.glob("*.data/scripts/stoker")
    (wheel / "stoker.scripts" / "stoker").replace(script)
    (wheel / "stoker.scripts").rmdir()
    python = "python{}.{}".format(*sys.version_info)
    homes = [f"lib/{python}/site-packages", f"lib64/{python}/site-packages"]
    homes += [f"lib/{python}/dist-packages", "."]
    path = ":".join(f"$ORIGIN/../{home}/stoker.libs" for home in homes)
    run("patchelf", "--force-rpath", "--set-rpath", path, script)


def add_licences(wheel):
    (information,) = wheel.glob("*.dist-info")
    folder = information / "licenses" / "dependencies"
    folder.mkdir(parents=True)
    for package in HEADERS:
        shutil.copy(f"/usr/share/doc/{package}/copyright", folder / package.removesuffix("-dev"))
    for name in ("Apache-2.0", "GPL-3", "MPL-2.0"):
        shutil.copy(f"/usr/share/common-licenses/{name}", folder)
    site = Path(__import__("nanobind").__file__).parents[1]
    shutil.copy(next(site.glob("nanobind-*.dist-info/**/LICENSE")), folder / "nanobind")
    unlicensed = {re.split(r"[-.]", each.name)[0] for each in wheel.glob("*.libs/*")}
    shutil.copytree(TOOLS / "share" / "licenses" / "libstdc++", folder / "libstdc++")
    for record in sorted((TOOLS / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        files = (re.fullmatch(r"lib/([^/]+?)(-[\d.]+)?\.so[\d.]*", f) for f in package["files"])
        names = {each[1] for each in files if each} & unlicensed
        own = Path(package["extracted_package_dir"], "info", "licenses")
        if names and own.exists():
            shutil.copytree(own, folder / f"{package['name']}-{package['version']}")
            unlicensed -= names
    # SQLite is in the public domain.
    if unlicensed - {"libsqlite3"}:
        sys.exit(f"no licence was found for {', '.join(unlicensed)}")


def main():
    install_toolchain()
    build_static_libraries()
    wheel = build_portable_wheel()
    restore_executable(wheel)
    add_licences(wheel)
    (ROOT / "dist").mkdir(exist_ok=True)
    run(sys.executable, "-m", "wheel", "pack", wheel, "-d", ROOT / "dist")


if __name__ == "__main__":
    main()
